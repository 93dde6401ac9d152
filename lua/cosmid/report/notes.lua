-- What a reader should know about how a result came about.
local tally = require("cosmid.run.tally")
local text = require("cosmid.text")

local notes = {}

local MOST_NAMES = 20

local SCANS = {
  { "full", "Read in full: %s." },
  {
    "filtered",
    "Filtered by the server: %s. Only ids that can change and a sample of each entity were read, so the ok and "
      .. "unruled counts are not totals. --full reads everything.",
  },
  { "foreign", "Not in the rules, and searched only for ids that look like another EF version's: %s." },
}
local UNUSED = "No document matches: %s. Check each one's container and discriminator."
local IDLE_TENANTS = "No entity claims any document of: %s. Check each tenant's source."
local PARTITION = "Only partition %s was read, so the verdict is for it alone."
local ONLY = "Only these tenants were read, so the verdict is for them alone: %s."
local CONTAINER = "Only the container %s was read, so the verdict is for it alone."
local CHANGE_FEED = "Change feed readers will see each moved document as a create, and no delete of its old id."

---@param all cosmid.TenantTally[]
---@return table<string, table<string, true>> containers by kind of scan
local function scanned(all)
  local scans = {}
  for _, tenant in ipairs(all) do
    for _, scope in ipairs(tenant.scopes) do
      scans[scope.scan] = scans[scope.scan] or {}
      scans[scope.scan][scope.container or "the export"] = true
    end
  end
  return scans
end

---@param set table<string, true>
---@return string
local function list_names(set)
  local names = text.sorted_keys(set)
  if #names <= MOST_NAMES then
    return table.concat(names, ", ")
  end
  return ("%s and %s more"):format(table.concat(names, ", ", 1, MOST_NAMES), text.number(#names - MOST_NAMES))
end

---@param entities cosmid.EntitySummary[]
---@return string[]
local function unused(entities)
  local names = {}
  for _, entity in ipairs(entities) do
    local total = 0
    for _, count in pairs(entity.counts) do
      total = total + count
    end
    if total == 0 then
      names[#names + 1] = entity.name
    end
  end
  return names
end

---@param all cosmid.TenantTally[]
---@return string[] each once
local function tenant_notes(all)
  local set = {}
  for _, tenant in ipairs(all) do
    if tenant.note and tenant.note ~= "" then
      set[tenant.note] = true
    end
  end
  return text.sorted_keys(set)
end

---What the verdict does not cover, so that a canary's is not taken for the fleet's.
---@param run cosmid.Run
---@param all cosmid.TenantTally[]
---@return string[]
function notes.caveats(run, all)
  local lines, only, partition = {}, run:get("only"), run:get("partition")
  if only then
    lines[#lines + 1] = ONLY:format(only)
  end
  if #all == 1 and all[1].entry.container then
    lines[#lines + 1] = CONTAINER:format(all[1].entry.container)
  end
  local idle = {}
  for _, tenant in ipairs(all) do
    idle[tenant.name] = #all > 1 and tenant.is_planned and tally.claims_nothing({ tenant }) or nil
  end
  if next(idle) then
    lines[#lines + 1] = IDLE_TENANTS:format(list_names(idle))
  end
  if partition then
    lines[#lines + 1] = PARTITION:format(partition)
  end
  return lines
end

---@param summary cosmid.Summary
---@param all cosmid.TenantTally[]
---@return string[] the caveats first
function notes.all(summary, all)
  local lines, scans, idle = { table.unpack(summary.caveats) }, scanned(all), unused(summary.entities)
  for _, scan in ipairs(SCANS) do
    if scans[scan[1]] then
      lines[#lines + 1] = scan[2]:format(list_names(scans[scan[1]]))
    end
  end
  if next(scans) and idle[1] then
    lines[#lines + 1] = UNUSED:format(table.concat(idle, ", "))
  end
  for _, note in ipairs(tenant_notes(all)) do
    lines[#lines + 1] = note
  end
  if summary.estimate then
    lines[#lines + 1] = CHANGE_FEED
  end
  return lines
end

return notes

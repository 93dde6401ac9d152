-- Works out the rule for one group of documents. Each candidate is compiled and tried, as an audit would.
local formats = require("cosmid.ef.formats")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local model = require("cosmid.rules.model")
local partition = require("cosmid.partition")
local spellings = require("cosmid.authoring.spellings")

local guess = {}

local MAX_SEARCHED, MAX_TRIED = 48, 8

---Whether the documents around a group were written before EF 9 or since.
---@alias cosmid.Era "old"|"new"|"unknown"

-- EF 6 and 7 write what EF 8 does, and EF 11 with the switch what EF 10 does.
local OLD_FIRST = { "ef8", "ef10", "ef5", "ef3", "ef9", "ef11" }
local NEW_FIRST = { "ef10", "ef9", "ef11", "ef8", "ef5", "ef3" }

---One way to read a group's ids.
---@class cosmid.Guess
---@field kind "fields"|"id"|"none" the id is made of fields, is the key itself, or is not explained
---@field parts table[] those in the id, as a rule file writes them
---@field settings { in_id: string?, root: (string|integer)?, name: string?, shadow_id: true?, keeps_field: true? }
---@field formats string[]
---@field count integer how many of the sampled documents it explains
---@field new_count? integer how many of those it explains as EF 9 or later
---@field layouts? cosmid.Layout[]
---@field loose? integer how many dates had only the look of the id's
---@field rivals? cosmid.Guess[] other keys that explain as many

---@param group cosmid.Group
---@param reading cosmid.Guess
---@param partition_key string[][]
---@return table rule
function guess.rule(group, reading, partition_key)
  local settings, key, is_in_id = reading.settings, {}, {}
  for _, part in ipairs(reading.parts) do
    is_in_id[table.concat(part, "\0")] = true
  end
  for _, path in ipairs(partition_key) do
    local name = table.concat(path, "\0")
    key[#key + 1] = not (is_in_id[name] or name == "id") and path or nil
  end
  local field = group.custom_field or settings.keeps_field and "Discriminator" or nil
  return {
    container = group.container,
    key = table.move(reading.parts, 1, #reading.parts, #key + 1, key),
    partition_key = partition_key[1] and partition_key,
    discriminator = group.value ~= nil and { field = field, value = group.value, name = settings.name },
    discriminator_in_id = settings.in_id,
    root = settings.root,
    shadow_id = settings.shadow_id,
  }
end

---@class cosmid.Candidate
---@field parts table[]
---@field name string
---@field votes integer
---@field loose integer
---@field rank integer the order in which they were met
---@field prefixes table<string, integer>

-- Where a field's values need different types, the later one here covers them all.
local WIDTH = { String = 0, Double = 2, Single = 3 }

---@param candidate cosmid.Candidate
---@param steps cosmid.Step[]
---@param prefix? string
local function vote(candidate, steps, prefix)
  candidate.votes = candidate.votes + 1
  if prefix then
    candidate.prefixes[prefix] = (candidate.prefixes[prefix] or 0) + 1
  end
  for i, step in ipairs(steps) do
    local part = candidate.parts[i] or { type = "String", table.unpack(step.field.path) }
    part.type = (WIDTH[step.type] or 1) > (WIDTH[part.type] or 1) and step.type or part.type
    candidate.parts[i], candidate.loose = part, candidate.loose + (step.is_loose and 1 or 0)
  end
end

---The sequences of fields that spell the most ids, without the type where that comes first.
---@param group cosmid.Group
---@return cosmid.Candidate[]
local function candidates_of(group)
  local list, by_name, documents = {}, {}, group.documents
  for i = 1, #documents, math.ceil(#documents / MAX_SEARCHED) do
    local sequences, prefix = spellings.of(documents[i], group.value ~= nil)
    for _, steps in ipairs(sequences) do
      local names = {}
      if not prefix and group.has_field[steps[1].field.name] then
        table.remove(steps, 1)
      end
      for n, step in ipairs(steps) do
        names[n] = step.field.name
      end
      local name = table.concat(names, "\1")
      if not by_name[name] then
        by_name[name] = { parts = {}, name = name, votes = 0, loose = 0, rank = #list, prefixes = {} }
        list[#list + 1] = by_name[name]
      end
      vote(by_name[name], steps, prefix)
    end
  end
  table.sort(list, function(a, b)
    if a.votes ~= b.votes then
      return a.votes > b.votes
    end
    return a.loose < b.loose or a.loose == b.loose and a.rank < b.rank
  end)
  return table.move(list, 1, MAX_TRIED, 1, {})
end

---@param group cosmid.Group
---@param path string[]
---@param pattern string
---@return boolean
local function all_look_like(group, path, pattern)
  for _, doc in ipairs(group.documents) do
    if not (partition.raw_at(doc, path) or ""):find(pattern) then
      return false
    end
  end
  return true
end

local GUID = '^"' .. ("xxxxxxxx%-xxxx%-xxxx%-xxxx%-xxxxxxxxxxxx"):gsub("x", "[0-9a-f]") .. '"$'
local TIME_SPAN = '^"%-?[%d.]*%d%d:%d%d:%d%d[.%d]*"$'

---Names the types that are stored as plain text. A rule need not say String.
---@param group cosmid.Group
---@param parts table[]
local function name_string_types(group, parts)
  for _, part in ipairs(parts) do
    if part.type == "String" and all_look_like(group, part, GUID) then
      part.type = "Guid"
    elseif part.type == "String" then
      part.type = all_look_like(group, part, TIME_SPAN) and "TimeSpan" or nil
    end
  end
end

---The first part that most ids have and no field holds. One that varies is a key part that the documents lack.
---@param candidate cosmid.Candidate
---@return string?
local function common_prefix(candidate)
  local total = 0
  for _, count in pairs(candidate.prefixes) do
    total = total + count
  end
  for prefix, count in pairs(candidate.prefixes) do
    if 2 * count > total then
      return prefix
    end
  end
  return nil
end

---The EF settings worth trying, the likeliest first.
---@param group cosmid.Group
---@param candidate cosmid.Candidate
---@param era cosmid.Era
---@return table[]
local function settings_for(group, candidate, era)
  local list, prefix = { {} }, common_prefix(candidate)
  if #candidate.parts == 1 and formats.is_string(candidate.parts[1].type) then
    -- Since EF 9, only a shadow id leaves a lone string key in a field of its own.
    table.insert(list, (era == "old" or group.has_field.Discriminator) and 2 or 1, { shadow_id = true })
  end
  list[#list + 1] = group.value ~= nil and { in_id = "type" } or nil
  if prefix then
    local root = type(group.value) == "string" and prefix or math.tointeger(tonumber(prefix:match("^%-?%d+$") or ""))
    list[#list + 1] = root and { in_id = "root", root = root } or nil
    list[#list + 1] = { name = prefix }
    list[#list + 1] = { name = prefix, in_id = "type" }
  end
  for i = 1, group.has_field.Discriminator and not group.has_field["$type"] and #list or 0 do
    local kept = { keeps_field = true }
    for name, value in pairs(list[i]) do
      kept[name] = value
    end
    list[#list + 1] = kept
  end
  return list
end

---@param layout cosmid.Layout
---@param doc cosmid.Document
---@return boolean
local function explains(layout, doc)
  return (not layout.field or json.raw(doc, layout.field) ~= nil) and layout.recipe:matches(doc) == true
end

---The layout that explains the most documents, and those that it leaves.
---@param layouts cosmid.Layout[]
---@param documents cosmid.Document[]
---@return cosmid.Layout?
---@return cosmid.Document[]
local function best_layout(layouts, documents)
  local best, least = nil, documents
  for _, layout in ipairs(layouts) do
    local left = {}
    for _, doc in ipairs(least[1] and documents or {}) do
      left[#left + 1] = not explains(layout, doc) and doc or nil
    end
    if #left < #least then
      best, least = layout, left
    end
  end
  return best, least
end

---Tries a key with some settings, under as few formats as will do.
---@param group cosmid.Group
---@param parts table[]
---@param settings table
---@param era cosmid.Era
---@return cosmid.Guess
local function try(group, parts, settings, era)
  local reading = { kind = "fields", parts = parts, settings = settings, formats = {}, count = 0, new_count = 0 }
  local rule = guess.rule(group, reading, group.partition_key)
  if not rule.key[1] then
    return reading
  end
  local rules = { from = era == "old" and not settings.keeps_field and OLD_FIRST or NEW_FIRST, entities = { E = rule } }
  reading.layouts = model.compile(rules, "the guess").entities[1].from
  local documents = group.documents
  while true do
    local layout, left = best_layout(reading.layouts, documents)
    if not layout then
      return reading
    end
    table.insert(reading.formats, layout.format.name)
    reading.count = reading.count + #documents - #left
    reading.new_count = reading.new_count + (formats.is_before_9(layout.format) and 0 or #documents - #left)
    documents = left
  end
end

---Apps set a few ids themselves, as for seeded documents. Those must not decide how all the others are read.
---@param count integer documents that only a later EF would have written
---@param others integer documents that EF 8 would have written
---@return boolean
function guess.are_strays(count, others)
  return others > 0 and (count == 1 or 10 * count < others)
end

---@param group cosmid.Group
---@param candidate cosmid.Candidate
---@param era cosmid.Era
---@return cosmid.Guess
local function best_settings(group, candidate, era)
  local best
  name_string_types(group, candidate.parts)
  for _, settings in ipairs(settings_for(group, candidate, era)) do
    local reading = try(group, candidate.parts, settings, era)
    local is_as_good = best and reading.count == best.count
    local is_better = not best or reading.count > best.count
    if best and era == "old" and settings.keeps_field and not best.settings.keeps_field then
      is_better = is_better and not guess.are_strays(reading.count - best.count, best.count)
    end
    if is_better or is_as_good and era == "new" and reading.new_count > best.new_count then
      best = reading
    end
  end
  best.loose = candidate.loose
  return best
end

---@param group cosmid.Group
---@param era cosmid.Era
---@return cosmid.Guess?
local function best_reading(group, era)
  local best
  for _, candidate in ipairs(candidates_of(group)) do
    local reading = best_settings(group, candidate, era)
    if reading.count > (best and best.count or 0) then
      best, reading.rivals = reading, {}
    elseif best and reading.count == best.count and (best.loose > 0 or reading.loose == 0) then
      table.insert(best.rivals, reading)
    end
  end
  return best
end

---A key that is the id explains any id at all, so it is not offered for ids that look generated.
---@param group cosmid.Group
---@return boolean
local function may_be_own_key(group)
  local joined, has_escape, has_content = 0, false, false
  for _, doc in ipairs(group.documents) do
    local id = json.get(doc, "id")
    if type(id) == "string" then
      joined, has_escape = joined + (id:find("|", 1, true) and 1 or 0), has_escape or ids.has_escape_sequence(id)
    end
    has_content = has_content or #spellings.fields(doc) > (group.value ~= nil and 1 or 0)
  end
  if 2 * joined >= #group.documents then
    return not has_escape and group.has_field["$type"] == true and not group.has_field.Discriminator
  end
  return has_content or not has_escape
end

---A reading that rests on no field.
---@param group cosmid.Group
---@param kind "id"|"none"
---@param era cosmid.Era
---@return cosmid.Guess
function guess.blind(group, kind, era)
  local is_old = group.has_field.Discriminator and (era ~= "new" or group.has_field["$type"])
  return {
    kind = kind,
    -- Two parts, since a lone one that is absent would be read from the id and so match.
    parts = kind == "id" and { { "id" } } or { { "UNKNOWN_KEY_PART_1" }, { "UNKNOWN_KEY_PART_2" } },
    settings = { keeps_field = group.has_field.Discriminator and not is_old or nil },
    formats = { is_old and "ef8" or group.has_field["$type"] and "ef10" or nil },
    count = kind == "id" and #group.documents or 0,
    rivals = {},
  }
end

---Up to EF 8, a byte[] looks like any array of small numbers. Calling it one blocks the move until someone has looked.
---@param group cosmid.Group
---@param reading cosmid.Guess
local function suspect_bytes(group, reading)
  for _, part in ipairs(reading.new_count == 0 and reading.parts or {}) do
    local is_bytes = part.type == "Int32[]"
    for _, doc in ipairs(is_bytes and group.documents or {}) do
      for number in (partition.raw_at(doc, part) or ""):gmatch("%-?%d+") do
        is_bytes = is_bytes and tonumber(number) >= 0 and tonumber(number) <= 255
      end
    end
    part.type = is_bytes and "Byte[]" or part.type
  end
end

---Under EF 8, many apps copy their key into the id themselves. That is no sign of a later version.
---@param group cosmid.Group
---@param reading cosmid.Guess
---@return boolean
local function is_copy_of_id(group, reading)
  for _, doc in ipairs(group.documents) do
    if #reading.parts ~= 1 or partition.raw_at(doc, reading.parts[1]) ~= json.raw(doc, "id") then
      return false
    end
  end
  return reading.settings.keeps_field == true
end

---@param group cosmid.Group
---@param era cosmid.Era
---@return cosmid.Guess
function guess.of(group, era)
  local best = best_reading(group, era)
  -- A field that equals the id now and then is a coincidence.
  local is_chance = best and #best.parts == 1 and 10 * best.count < #group.documents
  if (not best or is_chance) and may_be_own_key(group) or best and is_copy_of_id(group, best) then
    return guess.blind(group, "id", era)
  elseif best then
    suspect_bytes(group, best)
  end
  return best or guess.blind(group, "none", era)
end

---Whether a reading gives a document's id, under any format.
---@param reading cosmid.Guess
---@param doc cosmid.Document
---@return boolean
function guess.fits(reading, doc)
  for _, layout in ipairs(reading.layouts) do
    if explains(layout, doc) then
      return true
    end
  end
  return false
end

return guess

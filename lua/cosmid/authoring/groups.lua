-- Sorts a container's sampled documents by discriminator, finding the field first where it is not one of EF's own.
local guess = require("cosmid.authoring.guess")
local json = require("cosmid.native.json")
local spellings = require("cosmid.authoring.spellings")
local text = require("cosmid.text")

local groups = {}

local EF_FIELDS = { "$type", "Discriminator" }
local MAX_TYPES, MAX_FIELDS_TRIED = 64, 6

---@class cosmid.Group
---@field container string
---@field partition_key string[][] as far as it is known
---@field value? string|integer the discriminator's; none for the documents that have none
---@field custom_field? string
---@field has_field table<string, boolean> the fields in which its documents have the discriminator
---@field documents cosmid.Document[] a sample
---@field reading cosmid.Guess

---@param value any
---@return boolean
local function can_be_discriminator(value)
  return math.type(value) == "integer" or type(value) == "string" and value ~= "" and utf8.len(value) ~= nil
end

---A text that is the same for all documents of a group, and "" for those with no discriminator.
---@param doc cosmid.Document
---@param custom_field? string
---@return string label
---@return string? field
---@return string|integer|nil value
function groups.label(doc, custom_field)
  for i = 1, custom_field and 3 or 2 do
    local field = EF_FIELDS[i] or custom_field
    local value = json.get(doc, field)
    if can_be_discriminator(value) then
      return (EF_FIELDS[i] and "ef " or "own ") .. value .. (type(value) == "string" and "" or "\0"), field, value
    end
  end
  return ""
end

---@param place cosmid.Place
---@param documents cosmid.Document[]
---@param custom_field? string
---@param era cosmid.Era
---@return table<string, cosmid.Group> by label
---@return integer explained
local function split(place, documents, custom_field, era)
  local found, explained = {}, 0
  for _, doc in ipairs(documents) do
    local label, field, value = groups.label(doc, custom_field)
    found[label] = found[label]
      or {
        container = place.name,
        partition_key = place.partition_key or {},
        value = value,
        custom_field = field == custom_field and field or nil,
        has_field = {},
        documents = {},
      }
    table.insert(found[label].documents, doc)
    if field then
      found[label].has_field[field] = true
    end
  end
  for _, group in pairs(found) do
    group.reading = guess.of(group, era)
    explained = explained + group.reading.count
  end
  return found, explained
end

local USUAL_NAMES = {}
for name in ("type kind discriminator entitytype entitykind doctype documenttype itemtype objecttype"):gmatch("%S+") do
  USUAL_NAMES[name] = true
end

---The fields that most documents have, with few values: those with a usual name first, then by their count of values.
---@param documents cosmid.Document[]
---@return { name: string, is_usual: boolean }[]
local function likely_fields(documents)
  local by_name, list = {}, {}
  for _, doc in ipairs(documents) do
    for _, field in ipairs(spellings.fields(doc)) do
      if #field.path == 1 and can_be_discriminator(field.value) then
        local seen = by_name[field.name] or { name = field.name, has = {}, values = 0, count = 0 }
        seen.values, seen.count = seen.values + (seen.has[field.value] and 0 or 1), seen.count + 1
        by_name[field.name], seen.has[field.value] = seen, true
      end
    end
  end
  for _, name in ipairs(text.sorted_keys(by_name)) do
    local seen = by_name[name]
    seen.is_usual = USUAL_NAMES[name:lower():gsub("%p", "")] == true
    seen.order = ("%d %3d %s"):format(seen.is_usual and 0 or 1, seen.values, name)
    local has_few = seen.values <= MAX_TYPES and (seen.is_usual or 2 * seen.values <= seen.count)
    list[#list + 1] = has_few and 2 * seen.count > #documents and seen or nil
  end
  table.sort(list, function(a, b)
    return a.order < b.order
  end)
  return table.move(list, 1, MAX_FIELDS_TRIED, 1, {})
end

---Another field is taken for the discriminator if that explains more ids, or as many and it has a usual name.
---@param place cosmid.Place
---@param documents cosmid.Document[]
---@param era cosmid.Era
---@return table<string, cosmid.Group> by label
---@return string? custom_field
function groups.of(place, documents, era)
  local found = split(place, documents, nil, era)
  local untyped = found[""]
  if not untyped then
    return found
  end
  local best, most, custom_field = { [""] = untyped }, untyped.reading.count, nil
  for _, field in ipairs(likely_fields(untyped.documents)) do
    local wins_ties = field.is_usual and not custom_field
    if wins_ties or most < #untyped.documents then
      local parts, explained = split(place, untyped.documents, field.name, era)
      if explained > most or wins_ties and explained == most then
        best, most, custom_field = parts, explained, field.name
      end
    end
  end
  found[""] = nil
  for label, group in pairs(best) do
    found[label] = group
  end
  return found, custom_field
end

---@param doc cosmid.Document
---@param name string
---@return string?
local function partition_value(doc, name)
  local raw = json.raw(doc, name)
  return raw and raw:find('^["%d-]') and raw or nil
end

---EF leaves the partition key out of an id, unless the id is nothing else. Ids repeat only across partitions.
---@param found table<string, cosmid.Group>
---@param name string
---@return boolean could_be
---@return boolean tells_apart whether some documents share an id
local function could_partition(found, name)
  local seen, has_id, tells_apart = {}, {}, false
  for _, group in pairs(found) do
    local reading = group.reading
    for _, part in ipairs(reading.parts) do
      if part[1] == name and #reading.parts > 1 then
        return false, false
      end
    end
    for _, doc in ipairs(group.documents) do
      local id, value = json.raw(doc, "id") or "", partition_value(doc, name)
      if not value or group.has_field[name] or seen[id .. value] then
        return false, false
      end
      tells_apart = tells_apart or has_id[id] == true
      seen[id .. value], has_id[id] = true, true
    end
  end
  return true, tells_apart
end

---An export does not name its partition key. A wrong one could hide a conflict, so only a clear case gives a guess.
---@param found table<string, cosmid.Group>
---@return string? field
---@return string? why
function groups.partition_key(found)
  local named, telling = {}, {}
  for _, field in ipairs(spellings.fields(select(2, next(found)).documents[1])) do
    local could_be, tells_apart = could_partition(found, field.name)
    local word = field.name:lower():gsub("%p", "")
    local is_named = word == "pk" or word == "partitionkey" or word == "tenant" or word == "tenantid"
    named[#named + 1] = could_be and is_named and field.name or nil
    telling[#telling + 1] = could_be and tells_apart and field.name or nil
  end
  if #named == 1 then
    return named[1], "from its name"
  end
  return #telling == 1 and telling[1] or nil, "as the only field that tells apart the documents that share an id"
end

return groups

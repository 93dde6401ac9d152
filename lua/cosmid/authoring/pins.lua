-- Keys to try on the app's model, each with the id that the rules' target writes for it.
local document = require("cosmid.document")
local examples = require("cosmid.authoring.examples")
local json = require("cosmid.native.json")
local layout = require("cosmid.ef.layout")
local partition = require("cosmid.partition")

local pins = {}

-- One for each character that some format escapes, and one that only looks escaped.
local PROBES = { "shoes/red", "back\\slash", "what?", "gift#card", "left|right", "shoes^2Fred" }
local CHARACTERS = { "/", "\\", "?", "#", "|" }

local GUID = '"0f8fad5b-d9cb-469f-a165-70867728950e"'

-- A value of each type, as JSON. Any other type takes 1.
local VALUES = {
  String = '"a"',
  Char = '"a"',
  Guid = GUID,
  Uri = '"https://example.com/a"',
  TimeSpan = '"01:02:03"',
  Boolean = "true",
  DateTime = '"2026-01-02T03:04:05.12Z"',
  ["Byte[]"] = '"+/8="',
  ["String[]"] = '["a/b","c"]',
  ["Char[]"] = '["a","/"]',
  ["Guid[]"] = "[" .. GUID .. "]",
  ["Boolean[]"] = "[true,false]",
}

-- Where the text depends on culture: a value, and what the invariant culture, which the test runs in, makes of it.
local INVARIANT = {
  Double = { "1.5", "1.5" },
  Single = { "1.5", "1.5" },
  Decimal = { "1.5", "1.5" },
  DateOnly = { "2026-09-19", "09/19/2026" },
  TimeOnly = { "13:05:00", "13:05" },
  DateTimeOffset = { "2026-09-19T13:05:09+02:00", "09/19/2026 13:05:09 +02:00" },
}

---@class cosmid.Pin
---@field values string[] for each part: a string's content, or else JSON
---@field id string

---Why EF cannot be asked for an entity's ids.
---@param entity cosmid.Entity
---@return string?
function pins.obstacle(entity)
  if not entity.to then
    return "it is ignored"
  elseif entity.id then
    return "its id hook replaces EF's formula"
  end
  return entity.computed and "a key function does not name a property of the model" or nil
end

---The properties that a test must set. EF fills in the discriminator itself.
---@param entity cosmid.Entity
---@return cosmid.Part[]
function pins.parts(entity)
  local parts, seen = {}, {}
  for _, list in ipairs({ entity.key, entity.partition_key }) do
    for _, part in ipairs(list) do
      local is_discriminator = entity.discriminator and entity.discriminator.is_field[part.name]
      local is_generated = part.name == "id" and list == entity.partition_key
      parts[#parts + 1] = not (seen[part] or is_discriminator or is_generated) and part or nil
      seen[part] = true
    end
  end
  return parts
end

---The target's layout, taking the parts that depend on culture as finished text.
---@param entity cosmid.Entity
---@return cosmid.Layout
local function invariant_layout(entity)
  local copy = setmetatable({ key = {}, partition_key = {} }, { __index = entity })
  for _, list in ipairs({ "key", "partition_key" }) do
    for i, part in ipairs(entity[list]) do
      -- Char is written as it stands, and unlike String is never stored as the id itself.
      copy[list][i] = INVARIANT[part.type] and setmetatable({ type = "Char" }, { __index = part }) or part
    end
  end
  return layout.new(copy, entity.to.format, entity.to.field)
end

---@param target cosmid.Layout
---@param parts cosmid.Part[]
---@param raws string[] JSON for each part
---@return cosmid.Pin? pin none if only a stored id could give its text, as for a negative number
local function pin_of(target, parts, raws)
  local body, values = {}, {}
  for i, part in ipairs(parts) do
    local fixed, holder, value = INVARIANT[part.type], body, json.parse(raws[i])
    if value == json.null or type(value) == "string" and not utf8.len(value) or json.kind(value) == "object" then
      return nil
    end
    for level = 1, #part.path - 1 do
      holder[part.path[level]] = holder[part.path[level]] or {}
      holder = holder[part.path[level]]
    end
    holder[part.path[#part.path]] = fixed and fixed[2] or type(value) == "number" and document.number(raws[i]) or value
    values[i] = fixed and fixed[1] or type(value) == "string" and value or raws[i]
  end
  local id = target.recipe:build(document.parse(document.text(body)))
  return id and { values = values, id = id }
end

---The keys of the entity's examples, where they are whole.
---@param entity cosmid.Entity
---@param parts cosmid.Part[]
---@return string[][]
local function example_keys(entity, parts)
  local keys = {}
  for _, example in ipairs(entity.examples) do
    local doc, raws = examples.document(example), {}
    if doc and example.status ~= "unmatched" then
      for _, part in ipairs(parts) do
        local own = part == entity.to.own_key and json.raw(doc, "id") or nil
        raws[#raws + 1] = partition.raw_at(doc, part.path) or own
      end
      keys[#keys + 1] = #raws == #parts and raws or nil
    end
  end
  return keys
end

---@param part cosmid.Part
---@return string
local function default_of(part)
  if not part.type then
    return '"1"' -- which a number's property takes too
  end
  return VALUES[part.type] or part.type:find("%[%]$") and "[1,2]" or "1"
end

---@param part cosmid.Part
---@param raw string
---@return string[] values that would show a change of escaping, if the part can hold them
local function probes_for(part, raw)
  local is_text = not part.type and raw:find('^"') and not raw:find('^"%x+%-%x+%-%x+%-%x+%-%x+"$')
  return (is_text or part.type == "String") and PROBES or part.type == "Char" and CHARACTERS or {}
end

---@param entity cosmid.Entity
---@param parts cosmid.Part[]
---@return cosmid.Pin[]
function pins.of(entity, parts)
  local target, keys, defaults = invariant_layout(entity), example_keys(entity, parts), {}
  for i, part in ipairs(parts) do
    defaults[i] = default_of(part)
  end
  local base = keys[1] and pin_of(target, parts, keys[1]) and keys[1] or defaults
  table.insert(keys, base)

  local is_in_id, probed = {}, nil
  for _, part in ipairs(target.parts) do
    is_in_id[part.name] = true
  end
  for i, part in ipairs(parts) do
    probed = is_in_id[part.name] and probes_for(part, base[i])[1] and i or probed
  end
  for _, probe in ipairs(probed and probes_for(parts[probed], base[probed]) or {}) do
    keys[#keys + 1] = { table.unpack(base) }
    keys[#keys][probed] = json.quote(probe)
  end

  local found, seen = {}, {}
  for _, raws in ipairs(keys) do
    local pin = pin_of(target, parts, raws)
    if pin and not seen[document.text(pin.values)] then
      found[#found + 1], seen[document.text(pin.values)] = pin, true
    end
  end
  return found
end

return pins

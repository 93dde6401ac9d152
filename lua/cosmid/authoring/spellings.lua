-- Finds the sequences of fields that could spell a document's id. The codec writes every text that is compared here.
local codec = require("cosmid.native.codec")
local compare = require("cosmid.compare")
local formats = require("cosmid.ef.formats")
local json = require("cosmid.native.json")

local spellings = {}

local MAX_FIELDS, MAX_DEPTH, MAX_PARTS, MAX_FOUND, MAX_STEPS = 400, 8, 21, 200, 5000
local EMPTY = json.parse("{}")

local IS_SKIPPED = { id = true }
for _, name in ipairs(compare.SYSTEM_FIELDS) do
  IS_SKIPPED[name] = true
end

---@class cosmid.Field
---@field path string[]
---@field name string the path as one text, to compare
---@field raw string
---@field value any

---A document's own values, the outer ones first.
---@param doc cosmid.Document
---@return cosmid.Field[]
function spellings.fields(doc)
  local found, objects = {}, { { path = {}, value = doc } }
  for _, object in ipairs(objects) do
    for i = 1, math.min(json.count(object.value), MAX_FIELDS - #found - #objects) do
      local name, path = json.name(object.value, i), { table.unpack(object.path) }
      path[#path + 1] = name
      if name ~= "" and utf8.len(name) and #path <= MAX_DEPTH and not (#path == 1 and IS_SKIPPED[name]) then
        local field = { path = path, name = table.concat(path, "\0"), value = json.get(object.value, i) }
        field.raw = json.raw(object.value, i)
        table.insert(json.kind(field.value) == "object" and objects or found, field)
      end
    end
  end
  return found
end

-- The types that a JSON value may have, the plainest first.
local TYPES_BY_LOOK = {
  { '^"%d%d%d%d%-%d%d%-%d%dT%d%d:%d%d:%d%d', { "String", "DateTime", "DateTimeOffset" } },
  { '^"%d%d%d%d%-%d%d%-%d%d"', { "String", "DateOnly" } },
  { '^"%d%d:%d%d[%d:.]*"', { "String", "TimeOnly" } },
  { '^"%-?Infinity"', { "String", "Double" } },
  { '^"NaN"', { "String", "Double" } },
  { '^["n]', { "String" } },
  { "^[tf]", { "Boolean" } },
  { '^%[%s*"', { "String[]" } },
  { "^%[%s*[tf]", { "Boolean[]" } },
  { "^%[", { "Int32[]" } },
  { "", { "Int64", "Double", "Single" } },
}

---@param raw string
---@return string[]
local function types_of(raw)
  for _, row in ipairs(TYPES_BY_LOOK) do
    if raw:find(row[1]) then
      return row[2]
    end
  end
  error("the last pattern matches everything")
end

local recipes = {}

---Every way in which some format writes one value of a type.
---@param type_name string
---@return cosmid.native.Recipe[]
local function recipes_for(type_name)
  if not recipes[type_name] then
    local by_manner = {}
    recipes[type_name] = {}
    for _, name in ipairs(formats.NAMES) do
      local format = formats.by_name[name]
      local kind = formats.kind(type_name, format)
      for _, escape in ipairs({ format.escape, format.lone_escape }) do
        if not by_manner[escape .. kind] then
          by_manner[escape .. kind] = true
          table.insert(recipes[type_name], codec.recipe(escape, { { slot = 1, kind = kind } }))
        end
      end
    end
  end
  return recipes[type_name]
end

---The codec accepts any date for a date, whatever the calendar. This tells two date fields apart where it can.
---@param field cosmid.Field
---@param piece string
---@return boolean
local function numbers_agree(field, piece)
  local has = {}
  for digits in piece:gmatch("%d+") do
    has[tonumber(digits)] = true
  end
  local month, day = field.raw:match('^"%d+%-(%d+)%-(%d+)')
  local minute = field.raw:match("%d%d:(%d%d)")
  return (not month or has[tonumber(month)] and has[tonumber(day)]) and (not minute or has[tonumber(minute)]) or false
end

---A field that could stand at some place in an id.
---@class cosmid.Step
---@field field cosmid.Field
---@field type string
---@field after integer where the next part starts
---@field is_loose? boolean it has only the look of the text there

---@param fields cosmid.Field[]
---@param id string
---@param at integer
---@return cosmid.Step[]
local function steps_at(fields, id, at)
  local steps, piece = {}, id:match("^[^|]*", at)
  local piece_doc = json.parse('{"id":' .. json.quote(piece) .. "}")
  for _, field in ipairs(fields) do
    local given, has_size = { field.raw }, {}
    for _, type_name in ipairs(types_of(field.raw)) do
      for _, recipe in ipairs(recipes_for(type_name)) do
        local written, problem = recipe:build(EMPTY, given)
        written = problem == "culture" and recipe:matches(piece_doc, given) and piece or written
        if written and not has_size[#written] and (id .. "|"):sub(at, at + #written) == written .. "|" then
          has_size[#written] = true
          local is_loose = problem and not numbers_agree(field, piece)
          steps[#steps + 1] = { field = field, type = type_name, after = at + #written + 1, is_loose = is_loose }
        end
      end
    end
  end
  return steps
end

---@param fields cosmid.Field[]
---@param id string
---@param start integer
---@return cosmid.Step[][]
local function search(fields, id, start)
  local found, chosen, is_used, known, budget = {}, {}, {}, {}, MAX_STEPS
  local function extend(at)
    if at == #id + 2 then
      found[#found + 1] = { table.unpack(chosen) }
      return
    end
    known[at] = known[at] or steps_at(fields, id, at)
    for _, step in ipairs(known[at]) do
      budget = budget - 1
      if budget > 0 and #found < MAX_FOUND and #chosen < MAX_PARTS and not is_used[step.field] then
        chosen[#chosen + 1], is_used[step.field] = step, true
        extend(step.after)
        chosen[#chosen], is_used[step.field] = nil, nil
      end
    end
  end
  extend(start)
  return found
end

---What a first part that no field holds could have been before it was escaped. It is only a guess, to be tried.
---@param piece string
---@return string
local function unescaped(piece)
  for _, character in ipairs({ "|", "/", "\\", "?", "#" }) do
    local escaped = formats.join(formats.by_name.ef8, { character })
    piece = piece:gsub(escaped:gsub("%p", "%%%0"), character)
  end
  return piece
end

---@param doc cosmid.Document
---@param may_have_prefix boolean
---@return cosmid.Step[][] sequences
---@return string? prefix a first part that is in no field, such as a root type's name; the sequences follow it
function spellings.of(doc, may_have_prefix)
  local id, fields = json.get(doc, "id"), spellings.fields(doc)
  if type(id) ~= "string" or #id > 1023 then
    return {}
  end
  local found = search(fields, id, 1)
  local prefix, rest = id:match("^(.-[^^])|()")
  if found[1] or not (may_have_prefix and prefix and utf8.len(prefix)) then
    return found
  end
  return search(fields, id, rest), unescaped(prefix)
end

return spellings

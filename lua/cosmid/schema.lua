-- Checks the tables that users write. A mistake names its place and suggests the nearest right name.
local failure = require("cosmid.failure")
local text = require("cosmid.text")

local schema = {}

---A field's rule: Lua type names with `|` between, a list of the allowed values, or a function of place and value.
---@alias cosmid.Check string|string[]|fun(place: string, value: any)

---@param place string
---@param format string
---@param ... any
---@return any
function schema.refuse(place, format, ...)
  return (failure.raise("%s: %s", place, format:format(...)))
end

---@param place string
---@param value any
---@param check cosmid.Check
function schema.value(place, value, check)
  if type(check) == "function" then
    check(place, value)
  elseif type(check) == "table" then
    for _, allowed in ipairs(check) do
      if value == allowed then
        return
      end
    end
    schema.refuse(place, "unknown value %q; %s", tostring(value), text.suggest(value, check))
  elseif not ("|" .. check .. "|"):find("|" .. type(value) .. "|", 1, true) then
    schema.refuse(
      place,
      "expected a %s, found %s",
      check:gsub("|nil", ""):gsub("|", " or "),
      value == nil and "nothing" or type(value)
    )
  elseif type(value) == "string" and (value == "" or not utf8.len(value)) then
    schema.refuse(place, value == "" and "it is empty" or "it is not valid UTF-8")
  end
end

---@param place string
---@param wrong any
---@param fields table<any, cosmid.Check>
local function refuse_field(place, wrong, fields)
  local names = {}
  for _, name in ipairs(text.sorted_keys(fields)) do
    names[#names + 1] = type(name) == "string" and name or nil
  end
  if math.type(wrong) == "integer" then
    schema.refuse(place, "a value has no name; expected one of: %s", table.concat(names, ", "))
  end
  schema.refuse(place, "unknown field %q; %s", tostring(wrong), text.suggest(wrong, names))
end

---@param place string
---@param value any
---@param fields table<any, cosmid.Check>
---@param required? string[]
function schema.record(place, value, fields, required)
  schema.value(place, value, "table")
  local metatable = debug.getmetatable(value)
  if metatable and metatable.__index then
    schema.refuse(place, "fields that come from a metatable cannot be checked. Copy them into the table")
  end
  for _, name in ipairs(text.sorted_keys(value)) do
    if not fields[name] then
      refuse_field(place, name, fields)
    end
    schema.value(place .. ": " .. name, value[name], fields[name])
  end
  for _, name in ipairs(required or {}) do
    if value[name] == nil then
      schema.refuse(place, "the field %q is missing", name)
    end
  end
end

---@param check cosmid.Check for each item
---@param most? integer
---@return cosmid.Check
function schema.list_of(check, most)
  return function(place, value)
    if type(value) ~= "table" then
      schema.refuse(place, "expected a list in braces, found %s", value == nil and "nothing" or type(value))
    end
    for position, key in ipairs(text.sorted_keys(value)) do
      if math.type(key) ~= "integer" then
        schema.refuse(place, "expected a list, but it has the field %q", tostring(key))
      end
      schema.value(("%s[%d]"):format(place, position), value[position], check)
    end
    if #value > (most or math.huge) then
      schema.refuse(place, "it has %d items, and the most is %d", #value, most)
    end
  end
end

---@param place string
---@param value any
function schema.positive(place, value)
  if not (type(value) == "number" and value > 0 and value < 1e9) then
    schema.refuse(place, "expected a positive number")
  end
end

---The message never quotes the value, which may be a secret given by mistake.
---@param place string
---@param name any
function schema.variable_name(place, name)
  if type(name) ~= "string" or not name:find("^[%a_][%w_]*$") then
    schema.refuse(place, "give the name of an environment variable, never the connection string itself")
  end
end

return schema

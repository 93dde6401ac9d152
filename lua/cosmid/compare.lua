-- Compares JSON by value, as the service may respell numbers, strings and white space.
local json = require("cosmid.native.json")
local text = require("cosmid.text")

local compare = {}

-- The service sets these on every write.
compare.SYSTEM_FIELDS = { "_rid", "_self", "_etag", "_attachments", "_ts" }

---@class cosmid.Difference
---@field path string
---@field old? string JSON text
---@field new? string

---@param view cosmid.Document
---@return table<string|integer, string> members their text
---@return (string|integer)[] keys in order
local function members_of(view)
  local members, keys, is_array = {}, {}, json.kind(view) == "array"
  for i = 1, json.count(view) do
    keys[i] = is_array and i or json.name(view, i)
    members[keys[i]] = json.raw(view, i)
  end
  return members, keys
end

local DOUBLE_DIGITS = 17

---The significant digits of a number that has more than a double keeps, as a .NET decimal may.
---@param value string JSON text
---@return string?
function compare.long_digits(value)
  local mantissa = #value > DOUBLE_DIGITS and value:match("^%-?([%d.]+)")
  local digits = mantissa and mantissa:gsub("%.", ""):match("[1-9].*[1-9]")
  return digits and #digits > DOUBLE_DIGITS and digits or nil
end

---@param old string
---@param new string
---@return boolean
local function same_scalar(old, new)
  local old_digits, new_digits = compare.long_digits(old), compare.long_digits(new)
  if old_digits and new_digits and old_digits ~= new_digits then
    return false -- had the service rounded one, it would be short
  end
  local are_integers = old:find("^%-?%d+$") and new:find("^%-?%d+$")
  if are_integers and #old > 18 then
    return false -- as floats, two long integers could pass for one
  end
  return json.parse(old) == json.parse(new)
end

---@param old? string
---@param new? string
---@param path string
---@param found cosmid.Difference[]
---@param skip? table<any, boolean> names to pass over at this level
---@return cosmid.Difference[] found
local function collect(old, new, path, found, skip)
  if old == new then
    return found
  elseif not (old and new and old:find("^[[{]") and old:byte() == new:byte()) then
    if not (old and new and same_scalar(old, new)) then
      found[#found + 1] = { path = path, old = old, new = new }
    end
    return found
  end
  local old_members, keys = members_of(json.parse(old))
  local new_members, new_keys = members_of(json.parse(new))
  for _, key in ipairs(new_keys) do
    keys[#keys + 1] = not old_members[key] and key or nil
  end
  for _, key in ipairs(keys) do
    if old_members[key] ~= new_members[key] and not (skip and skip[key]) then
      local step = type(key) == "number" and ("[%d]"):format(key - 1) or path == "" and key or "." .. key
      collect(old_members[key], new_members[key], path .. step, found)
    end
  end
  return found
end

---@param old string
---@param new string
---@return boolean
function compare.same_text(old, new)
  return old == new or #collect(old, new, "", {}) == 0
end

---How two documents differ, apart from their ids and system fields.
---@param old string
---@param new string
---@param also_skip? string one more name to pass over
---@return cosmid.Difference[]
function compare.bodies(old, new, also_skip)
  local skip = { id = true, [also_skip or "id"] = true }
  for _, name in ipairs(compare.SYSTEM_FIELDS) do
    skip[name] = true
  end
  return collect(old, new, "", {}, skip)
end

---@param differences cosmid.Difference[]
---@return string
function compare.describe(differences)
  local function show(value)
    return value and text.shorten(value:gsub("[\r\n]%s*", ""), 60) or "(absent)"
  end
  local parts = {}
  for i, difference in ipairs(differences) do
    parts[i] = ("%s: %s -> %s"):format(difference.path, show(difference.old), show(difference.new))
  end
  return table.concat(parts, "; ")
end

return compare

-- Shows any value to a person. A document comes out as indented JSON, with each value spelt as it is stored.
local document = require("cosmid.document")
local json = require("cosmid.native.json")
local text = require("cosmid.text")

local WIDTH = 80

---@param value string
---@return string
local function quote(value)
  if utf8.len(value) then
    return json.quote(value)
  end
  return (json.quote(value):gsub("[\x80-\xFF]", function(byte)
    return ("\\x%02X"):format(byte:byte())
  end))
end

---Puts the items on one line if they fit, and else on one each.
---@param items string[]
---@param is_array boolean
---@param indent string
---@return string
local function enclose(items, is_array, indent)
  local open, close = is_array and "[" or "{", is_array and "]" or "}"
  local line = table.concat(items, ", ")
  if #line + #indent < WIDTH and not line:find("\n", 1, true) or not items[1] then
    return open .. line .. close
  end
  return ("%s\n%s  %s\n%s%s"):format(open, indent, table.concat(items, ",\n  " .. indent), indent, close)
end

---@param view cosmid.Document
---@param indent string
---@return string
local function show_view(view, indent)
  local items, is_array = {}, json.kind(view) == "array"
  for i = 1, json.count(view) do
    local item = json.get(view, i)
    local shown = json.kind(item) and show_view(item, indent .. "  ") or text.printable(json.raw(view, i) or "")
    items[i] = is_array and shown or text.printable(quote(json.name(view, i))) .. ": " .. shown
  end
  return enclose(items, is_array, indent)
end

---@param value any
---@param indent string
---@param open table<table, boolean> the tables that hold this one
---@return string
local function show(value, indent, open)
  local metatable = getmetatable(value)
  if json.kind(value) then
    return show_view(document.parse(document.text(value)), indent)
  elseif type(value) == "string" then
    return text.printable(quote(value))
  elseif math.type(value) == "float" and math.abs(value) < math.huge then
    return document.text(value) -- tostring keeps only 14 digits
  elseif type(value) ~= "table" or type(metatable) == "table" and metatable.__tostring then
    return text.printable(tostring(value))
  elseif open[value] then
    return "(cycle)"
  end
  open[value] = true
  local items, keys = {}, text.sorted_keys(value)
  local is_array = document.is_array(value) and #value == #keys
  for i, key in ipairs(keys) do
    local shown = show(value[is_array and i or key], indent .. "  ", open)
    items[i] = is_array and shown or show(key, indent, open) .. ": " .. shown
  end
  open[value] = nil
  return enclose(items, is_array, indent)
end

---@param value any
---@return string
return function(value)
  return show(value, "", {})
end

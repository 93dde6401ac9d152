-- Documents that read and write like tables, and keep the exact text of all that is left alone.
--
-- A document is a native view of its original text, which never changes. Assignments go to an overlay, and
-- `document.text` splices the two.
local compare = require("cosmid.compare")
local json = require("cosmid.native.json")
local numbers = require("cosmid.document.numbers")
local overlay = require("cosmid.document.overlay")

local document = {
  null = json.null,
  number = numbers.exact,
  next = overlay.next,
  forget_spellings = numbers.forget_spellings,
}

---@alias cosmid.Document table|userdata

local MAX_DEPTH = 256

local overlays, REMOVED = overlay.by_document, overlay.REMOVED

local Array = { __name = "array" }

---Marks a table as an array, so that it is `[]` and not `{}` while empty.
---@param items? any
---@return table
function document.array(items)
  if json.kind(items) == "array" then
    return items
  elseif items ~= nil and type(items) ~= "table" then
    error("array() takes a list, or nothing", 2)
  end
  return setmetatable(items or {}, Array)
end

---Whether a value is written as a JSON array.
---@param value any
---@return boolean
function document.is_array(value)
  return json.kind(value) == "array" or type(value) == "table" and (getmetatable(value) == Array or value[1] ~= nil)
end

---Like `type`, but a document is a "table" and an exact number is a "number".
---@param value any
---@return string
function document.type(value)
  if json.kind(value) then
    return "table"
  end
  return numbers.is_exact(value) and "number" or type(value)
end

---@param text string
---@return cosmid.Document
function document.parse(text)
  local doc, problem = json.parse(text)
  if not json.kind(doc) then
    error("not a JSON object or array: " .. (doc == nil and problem or "it is a single value"), 2)
  end
  return doc
end

local encode

---The text for an assigned value. One that equals what it replaces keeps the old text.
---@param value any
---@param old? string
---@param depth integer
---@return string
local function encode_over(value, old, depth)
  local empties_array = old and old:sub(1, 1) == "[" and type(value) == "table" and next(value) == nil
  local new = empties_array and "[]" or encode(value, depth + 1)
  if old and not numbers.is_exact(value) and compare.same_text(old, new) then
    return old
  end
  return new
end

---The text of each string with escapes in an array, so that one which shifts to another position keeps them.
---@param doc cosmid.Document
---@return table<string, string>
local function escaped_items(doc)
  local texts = {}
  for i = 1, json.text(doc):find("\\", 1, true) and json.count(doc) or 0 do
    local item = json.get(doc, i)
    if type(item) == "string" then
      texts[item] = json.raw(doc, i)
    end
  end
  return texts
end

---@param doc cosmid.Document
---@param edits cosmid.Overlay
---@param depth integer
---@return string?
local function edited_array(doc, edits, depth)
  local items, escaped = {}, next(edits.values) and escaped_items(doc) or {}
  local is_changed = edits.length ~= json.count(doc)
  for i = 1, edits.length do
    local old, value = json.raw(doc, i), edits.values[i]
    if value == REMOVED or value == nil and not old then
      error(("an array has a hole at item %d: use table.remove, or assign null"):format(i), 0)
    elseif value == nil then
      items[i] = edits.nested[i] and document.edited(edits.nested[i], depth + 1) or old
    else
      items[i] = encode_over(value, old, depth)
      items[i] = items[i] ~= old and escaped[value] or items[i]
    end
    is_changed = is_changed or items[i] ~= old
  end
  return is_changed and "[" .. table.concat(items, ",") .. "]" or nil
end

---@param doc cosmid.Document
---@param edits cosmid.Overlay
---@param depth integer
---@return string?
local function edited_object(doc, edits, depth)
  local splices = {}
  local function splice(name, text)
    local count = #splices
    splices[count + 1], splices[count + 2] = name, text
  end
  for name, nested in pairs(edits.nested) do
    local text = edits.values[name] == nil and document.edited(nested, depth + 1)
    if text then
      splice(name, text)
    end
  end
  for name, value in pairs(edits.values) do
    local old = json.raw(doc, name)
    local new = old and value ~= REMOVED and encode_over(value, old, depth)
    if new ~= old then
      splice(name, new)
    end
  end
  for _, name in ipairs(edits.added) do
    if edits.values[name] ~= REMOVED then
      encode(name, depth) -- refuses a name that is not UTF-8
      splice(name, encode(edits.values[name], depth + 1))
    end
  end
  return splices[1] and json.splice(doc, splices)
end

---The document's text if assignments have changed it.
---@param doc cosmid.Document
---@param depth? integer
---@return string?
function document.edited(doc, depth)
  local edits = overlays[doc]
  if not edits then
    return nil
  elseif json.kind(doc) == "array" then
    return edited_array(doc, edits, depth or 0)
  end
  return edited_object(doc, edits, depth or 0)
end

---Drops what was assigned to a document.
---@param doc cosmid.Document
function document.reset(doc)
  overlays[doc] = nil
end

---@param value table
---@param depth integer
---@return string
local function encode_table(value, depth)
  local is_array, names = document.is_array(value), {}
  for name in pairs(value) do
    names[#names + 1] = name
    if is_array and value[#names] == nil or not is_array and type(name) ~= "string" then
      error("a table must be either a list without holes or have only string keys", 0)
    end
  end
  if not is_array then
    table.sort(names)
  end
  local items = {}
  for i, name in ipairs(names) do
    items[i] = is_array and encode(value[i], depth + 1) or encode(name, depth) .. ":" .. encode(value[name], depth + 1)
  end
  return is_array and "[" .. table.concat(items, ",") .. "]" or "{" .. table.concat(items, ",") .. "}"
end

---@param value any
---@param depth integer
---@return string
function encode(value, depth)
  local kind = type(value)
  if kind == "string" then
    return utf8.len(value) and json.quote(value) or error("a string is not valid UTF-8", 0)
  elseif depth > MAX_DEPTH then
    error("a value contains itself, or is nested too deep", 0)
  elseif kind == "number" then
    return numbers.text(value)
  elseif kind == "boolean" or numbers.is_exact(value) then
    return tostring(value)
  elseif value == nil or value == json.null then
    return "null"
  elseif json.kind(value) then
    return document.edited(value, depth) or json.text(value)
  elseif kind == "table" then
    return encode_table(value, depth)
  end
  error("JSON cannot hold a " .. kind, 0)
end

---The JSON for a document or any other value. A plain table's names are sorted.
---@param value any
---@return string
function document.text(value)
  return encode(value, 0)
end

json.metatable.__tostring = document.text

-- Lua's own message would call it a userdata value.
local Null = { __tostring = document.text }
for event in ("index newindex len concat add sub mul div idiv mod unm lt le"):gmatch("%S+") do
  Null["__" .. event] = function()
    error("attempt to use a null value. In Lua, null is true: test for it with == null", 2)
  end
end
debug.setmetatable(json.null, Null)

---A deep copy in plain tables.
---@param value any
---@return any
function document.to_table(value)
  if document.type(value) ~= "table" then
    return value
  end
  local copy = document.is_array(value) and document.array() or {}
  for key, item in pairs(value) do
    copy[key] = document.to_table(item)
  end
  return copy
end

return document

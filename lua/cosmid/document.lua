-- Documents that read and write like tables, and keep the exact text of all that is left alone.
--
-- A document is a native view of its original text, which never changes. Assignments go to an overlay, and
-- `document.text` splices the two.
local compare = require("cosmid.compare")
local json = require("cosmid.native.json")
local sorted_keys = require("cosmid.text").sorted_keys

local document = { null = json.null }

---@alias cosmid.Document table|userdata

local MAX_DEPTH = 256
local REMOVED = {}

---@class cosmid.Overlay
---@field values table<string|integer, any> what was assigned, and each nested document that was read
---@field added string[] new names, in order
---@field length integer of an array

---@type table<cosmid.Document, cosmid.Overlay>
local overlays = setmetatable({}, { __mode = "k" })

-- The text that recently read fractions had, so that one which is moved elsewhere keeps it.
local spellings, spelling_count = {}, 0

function document.forget_spellings()
  if spelling_count > 0 then
    spellings, spelling_count = {}, 0
  end
end

-- A number kept as text: an integer beyond 64 bits, or one that must be written just so.
local Exact = { __name = "number" }
for name, operate in pairs({
  __add = function(a, b)
    return a + b
  end,
  __sub = function(a, b)
    return a - b
  end,
  __mul = function(a, b)
    return a * b
  end,
  __div = function(a, b)
    return a / b
  end,
  __lt = function(a, b)
    return a < b
  end,
  __le = function(a, b)
    return a <= b
  end,
}) do
  Exact[name] = function(a, b)
    return operate(type(a) == "table" and tonumber(a.text) or a, type(b) == "table" and tonumber(b.text) or b)
  end
end
function Exact.__tostring(number)
  return number.text
end
function Exact.__concat(a, b)
  return tostring(a) .. tostring(b)
end
function Exact.__eq(a, b)
  return a.text == b.text
end

---A number that is written with exactly this text.
---@param text string
---@return table
function document.number(text)
  if type(text) ~= "string" or type(json.parse(text)) ~= "number" or text:find("%s") then
    error("number() takes the text of a JSON number", 2)
  end
  return setmetatable({ text = text }, Exact)
end

local Array = { __name = "array" }

---Marks a table as an array, so that it is `[]` and not `{}` while empty.
---@generic T: table
---@param items? T
---@return T
function document.array(items)
  return setmetatable(items or {}, Array)
end

---Like `type`, but a document is a "table" and an exact number is a "number".
---@param value any
---@return string
function document.type(value)
  return json.kind(value) and "table" or getmetatable(value) == Exact and "number" or type(value)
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

---@param doc cosmid.Document
---@return cosmid.Overlay
local function overlay_of(doc)
  local overlay = overlays[doc]
  if not overlay then
    overlay = { values = {}, added = {}, length = json.count(doc) }
    overlays[doc] = overlay
  end
  return overlay
end

---@param doc cosmid.Document
---@param key any
---@param position? integer where the member is, if that is known
---@return any
local function read(doc, key, position)
  local overlay = overlays[doc]
  local assigned = overlay and overlay.values[key]
  if assigned == REMOVED then
    return nil
  elseif assigned ~= nil then
    return assigned
  elseif type(key) ~= "string" and json.kind(doc) == "object" then
    return nil
  end
  local value, spelling = json.get(doc, position or key)
  if spelling then
    if not spelling:find("[.eE]") then
      return document.number(spelling)
    elseif spelling_count > 100000 then
      document.forget_spellings()
    end
    spellings[value], spelling_count = spelling, spelling_count + 1
  elseif type(value) == "userdata" and value ~= json.null then
    overlay_of(doc).values[key] = value
  end
  return value
end

---@param overlay cosmid.Overlay
---@param index any
---@param value any
local function resize_array(overlay, index, value)
  if math.type(index) ~= "integer" or index < 0 or index > overlay.length + 1 or (index == 0 and value ~= nil) then
    error(("cannot set item %s of an array of %d"):format(tostring(index), overlay.length), 3)
  elseif value ~= nil then
    overlay.length = math.max(overlay.length, index)
  elseif index < overlay.length then
    error("an array cannot have a hole: use table.remove, or assign null", 3)
  elseif index > 0 then
    overlay.length = index - 1
  end
end

local Document = json.metatable
Document.__index = read

function Document.__newindex(doc, key, value)
  local overlay = overlay_of(doc)
  if json.kind(doc) == "array" then
    resize_array(overlay, key, value)
  elseif type(key) ~= "string" then
    error("the names in a JSON object are strings, not " .. type(key) .. "s", 2)
  elseif overlay.values[key] == nil and not json.raw(doc, key) then
    table.insert(overlay.added, key)
  end
  if value == nil then
    value = REMOVED
  end
  overlay.values[key] = value
end

function Document.__len(doc)
  return json.kind(doc) == "array" and (overlays[doc] and overlays[doc].length or json.count(doc)) or 0
end

function Document.__pairs(doc)
  if json.kind(doc) == "array" then
    return ipairs(doc)
  end
  local position, count = 0, json.count(doc)
  return function()
    while true do
      position = position + 1
      local name = position <= count and json.name(doc, position) or overlay_of(doc).added[position - count]
      local value = name and read(doc, name, position)
      if value ~= nil or not name then
        return name, value
      end
    end
  end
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
  return old and compare.same_text(old, new) and old or new
end

---@param doc cosmid.Document
---@param overlay cosmid.Overlay
---@param depth integer
---@return string?
local function edited_array(doc, overlay, depth)
  local items, changed = {}, overlay.length ~= json.count(doc)
  for i = 1, overlay.length do
    local old, value = json.raw(doc, i), overlay.values[i]
    items[i] = value == nil and old or encode_over(value, old, depth)
    changed = changed or items[i] ~= old
  end
  return changed and "[" .. table.concat(items, ",") .. "]" or nil
end

---@param doc cosmid.Document
---@param overlay cosmid.Overlay
---@param depth integer
---@return string?
local function edited_object(doc, overlay, depth)
  local edits = {}
  local function edit(name, old)
    local value = overlay.values[name]
    local new = value ~= REMOVED and encode_over(value, old, depth)
    if new ~= (old or false) then
      table.move({ name, new }, 1, 2, #edits + 1, edits)
    end
  end
  for name in pairs(overlay.values) do
    local old = json.raw(doc, name --[[@as string]])
    if old then
      edit(name, old)
    end
  end
  for _, name in ipairs(overlay.added) do
    encode(name, depth) -- refuses a name that is not UTF-8
    edit(name, nil)
  end
  return #edits > 0 and json.splice(doc, edits) or nil
end

---The document's text if assignments have changed it.
---@param doc cosmid.Document
---@param depth? integer
---@return string?
function document.edited(doc, depth)
  local overlay = overlays[doc]
  return overlay and (json.kind(doc) == "array" and edited_array or edited_object)(doc, overlay, depth or 0)
end

---Drops what was assigned to a document.
---@param doc cosmid.Document
function document.reset(doc)
  overlays[doc] = nil
end

---@param value number
---@return string
local function encode_number(value)
  if math.type(value) == "integer" then
    return ("%d"):format(value)
  elseif spellings[value] then
    return spellings[value]
  elseif value ~= value or math.abs(value) == math.huge then
    error("JSON has no NaN or infinity", 0)
  end
  for digits = 15, 16 do
    local text = ("%." .. digits .. "g"):format(value)
    if tonumber(text) == value then
      return text
    end
  end
  return ("%.17g"):format(value)
end

---@param value table
---@param depth integer
---@return string
local function encode_table(value, depth)
  local items, names = {}, sorted_keys(value)
  local is_array = getmetatable(value) == Array or value[1] ~= nil
  for i, name in ipairs(names) do
    if is_array and value[i] == nil or not is_array and type(name) ~= "string" then
      error("a table must be either a list without holes or have only string keys", 0)
    end
    items[i] = is_array and encode(value[i], depth + 1) or encode(name, depth) .. ":" .. encode(value[name], depth + 1)
  end
  return (is_array and "[%s]" or "{%s}"):format(table.concat(items, ","))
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
    return encode_number(value)
  elseif kind == "boolean" or getmetatable(value) == Exact then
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

Document.__tostring = document.text

---A deep copy in plain tables.
---@param value any
---@return any
function document.to_table(value)
  if not json.kind(value) then
    return value
  end
  local copy = json.kind(value) == "array" and document.array() or {}
  for key, item in pairs(value) do
    copy[key] = document.to_table(item)
  end
  return copy
end

return document

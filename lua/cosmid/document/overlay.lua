-- Makes a native view, whose text never changes, behave like a table. Assignments go to an overlay beside it.
local json = require("cosmid.native.json")
local numbers = require("cosmid.document.numbers")

local overlay = {}

---@class cosmid.Overlay
---@field values table<string|integer, any> what was assigned
---@field nested table<string|integer, cosmid.Document> the objects and arrays that were read, each with its own overlay
---@field added string[] new names, in order
---@field length integer of an array

---@type table<cosmid.Document, cosmid.Overlay>
local overlays = setmetatable({}, { __mode = "k" })
overlay.by_document = overlays

---Stands for an assigned nil.
local REMOVED = {}
overlay.REMOVED = REMOVED

---@param doc cosmid.Document
---@return cosmid.Overlay
local function overlay_of(doc)
  local edits = overlays[doc]
  if not edits then
    edits = { values = {}, nested = {}, added = {}, length = json.count(doc) }
    overlays[doc] = edits
  end
  return edits
end

---@param doc cosmid.Document
---@param key any
---@param position? integer where the member is, if that is known
---@return any
local function read(doc, key, position)
  local edits = overlays[doc]
  if edits then
    local assigned = edits.values[key]
    if assigned == REMOVED then
      return nil
    elseif assigned ~= nil then
      return assigned
    elseif edits.nested[key] then
      return edits.nested[key]
    end
  end
  if type(key) ~= "string" and json.kind(doc) == "object" then
    return nil
  end
  local value, spelling = json.get(doc, position or key)
  if spelling then
    return numbers.read(value, spelling)
  elseif type(value) == "userdata" and value ~= json.null then
    overlay_of(doc).nested[key] = value
  end
  return value
end

---An array may have holes while it is edited, as a table may. They are refused when it is written.
---@param doc cosmid.Document
---@param key any
---@param value any
local function write_item(doc, key, value)
  local edits, index = overlay_of(doc), type(key) == "number" and math.tointeger(key)
  if index and index > 0 then
    edits.values[index] = value
    edits.length = value == REMOVED and edits.length or math.max(edits.length, index)
    while value == REMOVED and edits.length > 0 and read(doc, edits.length) == nil do
      edits.length = edits.length - 1
    end
  elseif value ~= REMOVED then
    error(("the items of an array are numbered from 1, so it cannot have the item %s"):format(tostring(key)), 3)
  end
end

---@param doc cosmid.Document
---@param name any
---@param value any
local function write_member(doc, name, value)
  if type(name) ~= "string" then
    error("the names in a JSON object are strings, not " .. type(name) .. "s", 3)
  end
  local edits = overlay_of(doc)
  if edits.values[name] == nil and not json.raw(doc, name) then
    table.insert(edits.added, name)
  end
  edits.values[name] = value
end

local Document = json.metatable
Document.__index = read

function Document.__newindex(doc, key, value)
  if value == nil then
    value = REMOVED
  end
  if json.kind(doc) == "array" then
    write_item(doc, key, value)
  else
    write_member(doc, key, value)
  end
end

function Document.__len(doc)
  if json.kind(doc) == "object" then
    return 0
  end
  return overlays[doc] and overlays[doc].length or json.count(doc)
end

---@param doc cosmid.Document
---@param index integer
---@return integer?, any
local function next_item(doc, index)
  for at = index + 1, #doc do
    local value = read(doc, at)
    if value ~= nil then
      return at, value
    end
  end
  return nil
end

function Document.__pairs(doc)
  if json.kind(doc) == "array" then
    return next_item, doc, 0
  end
  local position, count, seen = 0, json.count(doc), {}
  return function()
    while true do
      position = position + 1
      local name = position <= count and json.name(doc, position) or overlay_of(doc).added[position - count]
      if not name then
        return nil
      elseif not seen[name] then -- of two members with one name, only the first counts
        seen[name] = true
        local value = read(doc, name, position)
        if value ~= nil then
          return name, value
        end
      end
    end
  end
end

---Like `next`, for a document or a table. As with a table, members may be removed along the way.
---@param doc any
---@param previous? string|integer
---@return any key
---@return any value
function overlay.next(doc, previous)
  if not json.kind(doc) then
    return next(doc, previous)
  elseif json.kind(doc) == "array" then
    return next_item(doc, previous --[[@as integer?]] or 0)
  end
  local count, added, seen = json.count(doc), overlay_of(doc).added, {}
  for position = 1, count + #added do
    local name = position <= count and json.name(doc, position) or added[position - count]
    if (previous == nil or seen[previous]) and not seen[name] and read(doc, name) ~= nil then
      return name, read(doc, name)
    end
    seen[name] = true
  end
  return nil
end

return overlay

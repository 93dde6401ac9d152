---@meta cosmid.native.json
-- Immutable views of JSON objects and arrays. These functions see the original text, never cosmid.document's edits.

---@class cosmid.native.json
---@field null lightuserdata JSON's null, the same value as cjson.null
---@field metatable table of every view; cosmid.document fills it in
local json = {}

---Validates a text. An object or an array becomes a view, and anything else a Lua value.
---@param text string
---@return any value nil if the text is not JSON
---@return string? more what is wrong; or a number's text, unless it is an integer that Lua holds exactly
function json.parse(text) end

---The first member of that name, or the one at that position.
---@param view cosmid.Document
---@param key string|integer positions count from 1
---@return any value
---@return string? spelling as for `parse`
function json.get(view, key) end

---Like `get`, but the member's JSON text.
---@param view cosmid.Document
---@param key string|integer
---@return string?
function json.raw(view, key) end

---@param view cosmid.Document an object
---@param position integer from 1
---@return string
function json.name(view, position) end

---@param view cosmid.Document
---@return integer members
function json.count(view) end

---@param value any
---@return "object"|"array"|nil kind nil for anything but a view
function json.kind(value) end

---@param view cosmid.Document
---@return string
function json.text(view) end

---@param view cosmid.Document
---@return integer bytes
function json.size(view) end

---Whether some number has a magnitude of 2^63 or more, which a query may have rounded.
---@param view cosmid.Document
---@return boolean
function json.has_wide_number(view) end

---Makes a JSON string, escaping only what must be. It does not check that the text is UTF-8.
---@param text string
---@return string
function json.quote(text) end

---The object with these edits, and every other byte as it was. New members go last.
---@param view cosmid.Document
---@param edits (string|false)[] names, each followed by its new JSON text, or by false to remove it
---@return string
function json.splice(view, edits) end

---The object with one member renamed in place.
---@param view cosmid.Document
---@param old string
---@param new string
---@return string
function json.rename(view, old, new) end

return json

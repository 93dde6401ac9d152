---@meta cjson
-- lua-cjson is for control messages. Never give it a document: it turns `[]` into `{}` and rounds long numbers.

---@class cjson
---@field null lightuserdata
local cjson = {}

---@param text string
---@return any
function cjson.decode(text) end

---@param value any
---@return string
function cjson.encode(value) end

return cjson

---@meta cosmid.native.set
-- A bounded set of hashed pairs of strings. It can prove that pairs differ, and nothing more.

---@class cosmid.native.set
local set = {}

---@class cosmid.native.Set
local Set = {}

---@param first string
---@param second string
---@return boolean is_new false if the pair may have been added before, or the set is full
function Set:add(first, second) end

---Empties it, and frees its memory.
function Set:clear() end

---@return cosmid.native.Set
function set.new() end

return set

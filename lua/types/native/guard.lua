---@meta cosmid.native.guard
-- Calls a rule's code with a cap on its time and memory.

---@class cosmid.native.guard
local guard = {}

---Like `pcall`, with one result. An error becomes a string that starts with the line of the rule that was running.
---@param last_words string printed as the process ends, if the call is stuck inside one C function
---@param work function
---@param ... any
---@return boolean ok
---@return any result
function guard.call(last_words, work, ...) end

return guard

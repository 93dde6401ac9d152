-- Rough request charges, from published figures for lightly indexed documents. The pacer corrects them as it goes.
local charges = {}

local WRITE, WRITE_PER_KB = 5.7, 0.68

---The cost of moves: a delete and a create each. A replace costs the same as the two.
---@param count integer
---@param bytes integer of all the documents
---@return number request units
function charges.moves(count, bytes)
  return 2 * (WRITE * count + WRITE_PER_KB * bytes / 1024)
end

return charges

-- Counts an export's documents by discriminator, to show which entities a rule file needs.
--   cosmid run scripts/count_types.lua EXPORT
local cosmid = require("cosmid")

local path = assert(..., "usage: count_types.lua EXPORT")

local counts = {}
for doc in cosmid.export(path) do
  local name = tostring(doc["$type"] or doc.Discriminator or "(none)")
  counts[name] = (counts[name] or 0) + 1
end
print(cosmid.pretty(counts))

-- Writes a container as JSON Lines, with every number exact.
--   cosmid run scripts/export.lua DATABASE CONTAINER > export.jsonl
local cosmid = require("cosmid")

local database, container = ...
assert(container, "usage: export.lua DATABASE CONTAINER")

for doc in cosmid.database(database):container(container):query() do
  -- JSON has line breaks only between its values.
  assert(io.write(cosmid.text(doc):gsub("[\r\n]", ""), "\n"))
end

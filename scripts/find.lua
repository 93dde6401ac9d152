-- Shows the documents with one id, in any partition. It finds stranded ones too, which no point read reaches.
--   cosmid run scripts/find.lua DATABASE CONTAINER ID
local cosmid = require("cosmid")

local database, name, id = ...
assert(id, "usage: find.lua DATABASE CONTAINER ID")

local container = cosmid.database(database):container(name)
local found = cosmid.list(container:query("SELECT * FROM c WHERE c.id = @id", { id = id }))
assert(found[1], "no document has that id")
for _, doc in ipairs(found) do
  print(cosmid.pretty(doc))
end

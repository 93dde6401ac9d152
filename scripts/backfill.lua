-- Gives a property to the documents of one type that lack it, eight writes at a time. It can be run again safely.
--   cosmid run scripts/backfill.lua DATABASE CONTAINER TYPE PROPERTY TEXT
local cosmid = require("cosmid")

local database, name, type_name, property, value = ...
assert(value, "usage: backfill.lua DATABASE CONTAINER TYPE PROPERTY TEXT")

local container = cosmid.database(database):container(name)
local changed = 0
cosmid.each(container:query('SELECT * FROM c WHERE c["$type"] = @type', { type = type_name }), 8, function(doc)
  if doc[property] == nil then
    doc[property] = value
    container:batch({ { replace = doc } }) -- fails if another writer has changed it
    changed = changed + 1
  end
end)
print(changed .. " changed")

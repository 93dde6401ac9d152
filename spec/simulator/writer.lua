-- Another writer, which changes documents without going through the gateway.
local Transaction = require("spec.simulator.transaction")
local json = require("spec.simulator.json")
local keys = require("spec.simulator.keys")

local writer = {}

-- Stores a document with `operation`, "create" or "upsert". A _ts in a created one is kept, so that a test can load
-- documents that are already old.
function writer.store(container, operation, text)
  local document, scanned = Transaction.parse(container, text)
  local transaction = Transaction.begin(container, document.key)
  transaction.now = operation == "create" and math.tointeger(tonumber(scanned["._ts"])) or transaction.now
  transaction[operation](transaction, document)
  transaction:commit()
end

-- Replaces a document, or without `text` deletes it, only if its stored text is still `before`. Says whether it was.
function writer.swap(container, before, text)
  local old = Transaction.parse(container, before)
  local transaction = Transaction.begin(container, old.key)
  local stored = transaction:find(old.id)
  if not stored or container.store:text(stored) ~= before then
    return false
  elseif text then
    transaction:replace(stored, (Transaction.parse(container, text)))
  else
    transaction:delete(stored)
  end
  transaction:commit()
  return true
end

-- Deletes a document, and says whether it was there. `key` is a list of values, or the JSON text of one.
function writer.delete(container, key, id)
  local text = type(key) == "string" and key or json.encode(key)
  local transaction = Transaction.begin(container, keys.of_array(container, text))
  local document = transaction:find(id)
  if document then
    transaction:delete(document)
    transaction:commit()
  end
  return document ~= nil
end

return writer

-- Create, upsert, read, replace and delete of one document.
local Transaction = require("spec.simulator.transaction")
local charges = require("spec.simulator.charges")
local clock = require("spec.simulator.clock")
local consistency = require("spec.simulator.consistency")
local keys = require("spec.simulator.keys")
local reply = require("spec.simulator.reply")
local rid = require("spec.simulator.rid")
local settings = require("spec.simulator.settings")

local point = {}

-- The routing gateway stores these ids but mangles them in a URL, so that the signature no longer fits.
local function check_addressable(request)
  local id = request.id
  if not id or request.by_rid or settings.compute_gateway then
    return
  elseif id:find("%c") then
    reply.refuse(400, "Request url is invalid.")
  elseif id:find("[#/\\]") or id:find("%%%x%x") or id:find("[ ?]$") then
    reply.refuse(401, "The input authorization token can't serve the request: the gateway signed another path.")
  end
end

-- The document that the URL names, as it was at `lsn`.
local function addressed(request, store, key, lsn)
  local now = clock.now()
  if request.by_rid then
    local document = store:version(rid.number(request.id), lsn, now)
    return document and document.key == key and store.rid_of(document.number) == request.id and document or nil
  elseif lsn == store.lsn then
    return store:holder(store.address(key, request.id), now)
  end
  for _, number in ipairs(store:lookup("id")[request.id] or {}) do
    local document = store:version(number, lsn, now)
    if document and document.key == key and document.id == request.id then
      return document
    end
  end
end

local function describe(store, status, charge, document, with_body)
  local result = { status = status, charge = charge, body = document and with_body and store:text(document) or nil }
  return document and reply.header(result, "etag", store:etag(document)) or result
end

function point.read(request, container)
  check_addressable(request)
  local store, key = container.store, keys.of_request(container, request)
  local range = container.ranges:holding(keys.hash(key))
  local lsn, factor = consistency.view(request, store, range)
  local document = addressed(request, store, key, lsn)
  local result
  if document then
    local fresh = request.headers["if-none-match"] ~= store:etag(document)
    result = describe(store, fresh and 200 or 304, factor * charges.read(#document.head), document, fresh)
  else
    result = reply.error(404, "Entity with the specified id does not exist in the system.")
    result.charge = factor
  end
  return consistency.stamp(result, store, range, lsn)
end

local function apply(request, container, transaction)
  local store, etag = container.store, request.headers["if-match"]
  local old = request.id and addressed(request, store, transaction.key, store.lsn)
  if request.kind == "delete" then
    return transaction:delete(old, etag)
  end
  local document = Transaction.parse(container, request.body)
  if request.kind == "replace" then
    return transaction:replace(old, document, etag)
  end
  return transaction[request.kind](transaction, document, etag)
end

function point.write(request, container)
  check_addressable(request)
  local store, transaction = container.store, Transaction.begin(container, keys.of_request(container, request))
  local result = reply.catch(function()
    local status, charge, document = apply(request, container, transaction)
    transaction:commit()
    return describe(store, status, charge, document, request.headers.prefer ~= "return=minimal")
  end)
  result.charge = result.charge or charges.FAILED_OPERATION
  return consistency.stamp(result, store, container.ranges:holding(transaction.hash), store.lsn)
end

return point

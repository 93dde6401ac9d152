-- Transactional batches.
local Transaction = require("spec.simulator.transaction")
local charges = require("spec.simulator.charges")
local consistency = require("spec.simulator.consistency")
local keys = require("spec.simulator.keys")
local reply = require("spec.simulator.reply")
local route = require("spec.simulator.route")
local settings = require("spec.simulator.settings")

local batch = {}

local MAX_OPERATIONS, MAX_REQUEST_BYTES, MAX_REPLY_BYTES = 100, 2202010, 4 * 1024 * 1024

local NEEDS = {
  Create = { body = true },
  Upsert = { body = true },
  Replace = { body = true, id = true },
  Read = { id = true },
  Delete = { id = true },
}

local function parse(request, container)
  if not route.flag(request, "x-ms-cosmos-batch-atomic") then
    reply.refuse(400, "The simulator serves atomic batches only.")
  elseif #request.body > MAX_REQUEST_BYTES then
    reply.refuse(413, "Request size is too large")
  end
  local operations, rounds = container.scan.batch(request.body)
  if not operations then
    reply.refuse(400, "The batch request is not a JSON array of operations.")
  elseif #operations == 0 or #operations > MAX_OPERATIONS then
    reply.refuse(400, "Batch request must have between 1 and 100 operations.")
  end
  for i = 1, #operations do
    local operation = operations[i]
    local needs = NEEDS[operation.operationType]
    if not needs or (needs.id and not operation.id) or (needs.body and not operation.resourceBody) then
      reply.refuse(400, "Operation " .. i .. " has an unknown type, or lacks its id or resourceBody.")
    end
  end
  return operations, rounds
end

-- The service turns an operation's id into a path, so these ids can be created but never named.
local function find(transaction, id)
  if id == "" or id:find("/", 1, true) or id:find("\\", 1, true) then
    reply.refuse(400, "The id of the operation is invalid.")
  elseif settings.unaddressable_in_batch and id:find("[#?]") then
    return nil
  end
  return transaction:find(id)
end

local function apply(run, operation)
  local transaction, kind, etag = run.transaction, operation.operationType, operation.ifMatch
  if kind == "Delete" then
    return transaction:delete(find(transaction, operation.id), etag)
  elseif kind == "Read" then
    return transaction:read(find(transaction, operation.id), etag)
  end
  local document = Transaction.prepare(run.container, run.source, operation.resourceBody, run.rounds)
  if kind == "Create" then
    return transaction:create(document)
  elseif kind == "Upsert" then
    return transaction:upsert(document, etag)
  end
  return transaction:replace(find(transaction, operation.id), document, etag)
end

-- Printing a float is slow, and few distinct charges occur.
local amounts = setmetatable({}, {
  __index = function(cache, hundredths)
    cache[hundredths] = ("%.2f"):format(hundredths / 100)
    return cache[hundredths]
  end,
})

local OPENINGS = {
  [200] = '{"statusCode":200,"requestCharge":',
  [201] = '{"statusCode":201,"requestCharge":',
  [204] = '{"statusCode":204,"requestCharge":',
}

local function entry(store, status, charge, document, with_body)
  local amount = amounts[(charge * 100 + 0.5) // 1]
  if not document then
    return OPENINGS[status] .. amount .. "}"
  end
  local body = with_body and ',"resourceBody":' .. store:text(document) or ""
  return OPENINGS[status] .. amount .. ',"eTag":' .. store:etag_json(document) .. body .. "}"
end

local function apply_all(run, operations, minimal)
  local store, entries, costs, bytes = run.container.store, {}, run.costs, 0
  for i = 1, #operations do
    local operation = operations[i]
    local status, charge, document = apply(run, operation)
    entries[i] = entry(store, status, charge, document, not minimal or operation.operationType == "Read")
    bytes = bytes + #entries[i]
    if bytes > MAX_REPLY_BYTES then
      reply.refuse(413, "The batch response is too large.")
    end
    costs[i] = charge
  end
  return { status = 200, body = "[" .. table.concat(entries, ",") .. "]" }
end

-- The first failure has its own status and all others 424. The sub-status comes only as the reply's header.
local function failed(failure, count, costs)
  local entries, culprit = {}, #costs + 1
  costs[culprit] = charges.FAILED_OPERATION
  for i = 1, count do
    entries[i] = ('{"statusCode":%d,"requestCharge":%.2f}'):format(
      i == culprit and failure.status or 424,
      costs[i] or 0
    )
  end
  return { status = 207, substatus = failure.substatus, body = "[" .. table.concat(entries, ",") .. "]" }
end

function batch.serve(request, container)
  local operations, rounds = parse(request, container)
  local transaction, costs = Transaction.begin(container, keys.of_request(container, request)), {}
  local run =
    { container = container, transaction = transaction, source = request.body, rounds = rounds, costs = costs }
  local result = reply.catch(apply_all, run, operations, request.headers.prefer == "return=minimal")
  if result.status ~= 200 then
    result = failed(result, #operations, costs)
    if not settings.half_batches then
      transaction:roll_back()
    end
  end
  transaction:commit()
  local charge = 0
  for i = 1, #costs do
    charge = charge + costs[i]
  end
  result.charge = charge
  return consistency.stamp(result, container.store, container.ranges:holding(transaction.hash), container.store.lsn)
end

return batch

-- What the service does with a request when no fault gets in the way.
local account = require("spec.simulator.account")
local auth = require("spec.simulator.auth")
local batch = require("spec.simulator.batch")
local metadata = require("spec.simulator.metadata")
local point = require("spec.simulator.point")
local query = require("spec.simulator.query")
local reply = require("spec.simulator.reply")
local settings = require("spec.simulator.settings")

local service = {}

local HANDLERS = {
  account = metadata.account,
  metadata = metadata.read,
  manage = metadata.manage,
  pkranges = metadata.pkranges,
  offers = metadata.offers,
  plan = query.plan,
  query = query.serve,
  feed = query.serve,
  read = point.read,
  create = point.write,
  upsert = point.write,
  replace = point.write,
  delete = point.write,
  batch = batch.serve,
}

local function serve_documents(request)
  local container = account.container(request.database, request.container)
  local intended = request.headers["x-ms-cosmos-intended-collection-rid"]
  if intended and intended ~= container.rid then
    reply.refuse(410, "The container has been created again.", 1000)
  end
  local budget = request.kind ~= "plan" and (container.budget or container.database.budget)
  local wait = budget and budget:wait()
  if wait then
    return reply.throttled(wait)
  end
  local lsn = container.store.lsn
  local result = HANDLERS[request.kind](request, container)
  request.committed = container.store.lsn ~= lsn
  if budget then
    budget:spend(result.charge)
  end
  return result
end

function service.serve(request)
  auth.check(request)
  if not request.headers["x-ms-version"] then
    reply.refuse(400, "The x-ms-version header is missing.")
  end
  if request.writes and not settings.multi_write and request.endpoint ~= account.regions[1].databaseAccountEndpoint then
    reply.refuse(403, "The requested operation cannot be performed at this region.", 3)
  end
  local result = request.type == "docs" and serve_documents(request) or HANDLERS[request.kind](request)
  request.charged = request.kind ~= "account" and result.charge or nil
  return result
end

return service

-- Requests about the account, databases, containers, ranges and offers.
local Ranges = require("spec.simulator.ranges")
local account = require("spec.simulator.account")
local json = require("spec.simulator.json")
local reply = require("spec.simulator.reply")
local settings = require("spec.simulator.settings")
local sql = require("spec.simulator.sql")

local metadata = {}

-- cjson writes "\/", which the service does not.
local function encode(value)
  return (json.encode(value):gsub("\\(.)", { ["/"] = "/" }))
end

local function found(value, status)
  return { status = status or 200, body = encode(value), charge = 1 }
end

function metadata.account()
  return found({
    id = settings.account,
    _rid = settings.account .. ".documents.azure.com",
    writableLocations = settings.multi_write and account.regions or { account.regions[1] },
    readableLocations = account.regions,
    enableMultipleWriteLocations = settings.multi_write,
    continuousBackupEnabled = false,
    userConsistencyPolicy = { defaultConsistencyLevel = settings.consistency },
    queryEngineConfiguration = '{"maxSqlQueryInputLength":524288,"maxInExpressionItemsCount":2147483647}',
  })
end

-- The page that follows `offset` items, and the offset after it.
local function page_after(offset, request, rid, name, texts)
  local wanted = math.tointeger(tonumber(request.headers["x-ms-max-item-count"])) or -1
  local last = math.min(#texts, offset + math.min(settings.metadata_page_size, wanted > 0 and wanted or #texts))
  local result = reply.page(rid, name, table.move(texts, offset + 1, last, 1, {}), last < #texts and "next-" .. last)
  result.charge = 1
  return result, last
end

local function offset_of(request)
  local token = request.headers["x-ms-continuation"] or "next-0"
  return math.tointeger(token:match("^next%-(%d+)$")) or reply.refuse(400, "Invalid Continuation Token")
end

local function text_of(resource)
  return resource.head
end

local function list(request, rid, name, resources)
  local query = request.method == "POST" and sql.of_request(request, text_of)
  local sorted, texts = {}, {}
  for _, resource in pairs(resources) do
    sorted[#sorted + 1] = { id = resource.definition.id, head = encode(resource.definition) }
  end
  table.sort(sorted, function(a, b)
    return a.id < b.id
  end)
  for _, resource in ipairs(sorted) do
    if not query then
      texts[#texts + 1] = resource.head
    elseif not query.filter or query.filter(resource) == true then
      texts[#texts + 1] = query.project(resource)
    end
  end
  return (page_after(offset_of(request), request, rid, name, texts))
end

function metadata.read(request)
  if not request.database then
    return list(request, "", "Databases", account.databases)
  elseif request.container then
    return found(account.container(request.database, request.container).definition)
  end
  local database = account.database(request.database)
  return request.is_list and list(request, database.rid, "DocumentCollections", database.containers)
    or found(database.definition)
end

local function throughput_options(headers)
  local autopilot = json.decode(headers["x-ms-cosmos-offer-autopilot-settings"] or "")
  local autoscale = type(autopilot) == "table" and tonumber(autopilot.maxThroughput) or nil
  local throughput = autoscale or tonumber(headers["x-ms-offer-throughput"])
  if throughput and settings.serverless then
    reply.refuse(400, "Setting offer throughput or autopilot is not supported for serverless accounts.")
  end
  return { throughput = throughput, autoscale = autoscale }
end

local function create(request)
  local definition, options = json.decode(request.body), throughput_options(request.headers)
  if not request.database then
    return account.create_database(definition, options)
  elseif request.body:find('"MultiHash"') and request.headers["x-ms-version"] < "2020-07-15" then
    reply.refuse(400, "Hierarchical partition keys need API version 2020-07-15.")
  end
  return account.create_container(account.database(request.database), definition, options)
end

function metadata.manage(request)
  if request.is_list then
    return found(create(request).definition, 201)
  elseif request.container then
    account.delete_container(account.container(request.database, request.container))
  else
    account.delete_database(account.database(request.database))
  end
  return { status = 204, charge = 1 }
end

local function range_text(range)
  return ('{"id":"%s","minInclusive":"%s","maxExclusive":"%s","parents":%s,"status":"online"}'):format(
    range.id,
    Ranges.bound_text(range.min),
    Ranges.bound_text(range.max),
    range.parents[1] and json.encode(range.parents) or "[]"
  )
end

-- Paged by continuation, or as an incremental feed whose etag is the position and which ends with 304.
function metadata.pkranges(request)
  local container = account.container(request.database, request.container)
  local ranges, texts = container.ranges, {}
  for i, range in ipairs(ranges:listed()) do
    texts[i] = range_text(range)
  end
  local made, seen = (request.headers["if-none-match"] or ""):match('^"(%d+)%-(%d+)"$')
  local resumed = request.headers["a-im"] and tonumber(made) == ranges.made and tonumber(seen)
  local result, last = page_after(resumed or offset_of(request), request, container.rid, "PartitionKeyRanges", texts)
  if resumed and resumed >= #texts then
    result = { status = 304 }
  end
  return reply.header(result, "etag", ('"%d-%d"'):format(ranges.made, last))
end

local function offer_of(resource)
  local budget, id = resource.budget, resource.rid:gsub("%W", ""):sub(-4)
  local content = { offerThroughput = budget.limit }
  if budget.autoscale then
    -- An idle autoscale offer shows a tenth of its maximum as its throughput.
    content = { offerThroughput = budget.limit // 10, offerAutopilotSettings = { maxThroughput = budget.limit } }
  end
  local offer = { id = id, _rid = id, _self = "offers/" .. id .. "/", offerVersion = "V2", content = content }
  offer.resource, offer.offerResourceId = resource.self_link, resource.rid
  return { definition = offer }
end

function metadata.offers(request)
  if settings.serverless then
    reply.refuse(400, "Reading or replacing offers is not supported for serverless accounts.")
  end
  local offers = {}
  for _, resource in pairs(account.by_rid) do
    local offer = resource.budget and offer_of(resource)
    if offer and offer.definition.id == request.id then
      return found(offer.definition)
    end
    offers[#offers + 1] = offer
  end
  return request.id and reply.error(404, "Resource Not Found") or list(request, "", "Offers", offers)
end

return metadata

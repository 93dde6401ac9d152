-- Queries, query plans and the read feed.
local charges = require("spec.simulator.charges")
local clock = require("spec.simulator.clock")
local consistency = require("spec.simulator.consistency")
local json = require("spec.simulator.json")
local reply = require("spec.simulator.reply")
local route = require("spec.simulator.route")
local scopes = require("spec.simulator.scope")
local settings = require("spec.simulator.settings")
local sql = require("spec.simulator.sql")

local query = {}

local DEFAULT_PAGE_ITEMS, MAX_PAGE_BYTES = 1000, 4 * 1024 * 1024

local function compile(request, store)
  local function text_of(document)
    return store:text(document)
  end
  return request.kind == "feed" and { project = text_of } or sql.of_request(request, text_of)
end

local PLAN = '{"partitionedQueryExecutionInfoVersion":2,"queryInfo":{"distinctType":"None","top":%s,"offset":null,'
  .. '"limit":null,"orderBy":[],"orderByExpressions":[],"groupByExpressions":[],"groupByAliases":[],"aggregates":%s,'
  .. '"groupByAliasToAggregateType":{},"rewrittenQuery":%s,"hasSelectValue":%s,"hasNonStreamingOrderBy":false},'
  .. '"queryRanges":[{"min":"","max":"FF","isMinInclusive":true,"isMaxInclusive":false}]}'

local function plan(compiled)
  local counts = compiled.count_format ~= nil
  local rewritten = counts and compiled.text:gsub("%a+%s*%(%s*1%s*%)", '[{"item": COUNT(1)}]', 1) or ""
  return PLAN:format(compiled.top or "null", counts and '["Count"]' or "[]", json.encode(rewritten), counts)
end

function query.plan(request, container)
  return { status = 200, body = plan(compile(request, container.store)) }
end

local function check_servable(request, container, compiled, scope)
  if request.headers["a-im"] then
    reply.refuse(400, "The simulator has no change feed.")
  elseif scope.walks and (compiled.top or compiled.count_format) then
    -- The gateway does not combine results across ranges, even when there is only one.
    local message = "The provided cross partition query can not be directly served by the gateway."
    local body = json.encode({ code = "BadRequest", message = message, additionalErrorInfo = plan(compiled) })
    error({ status = 400, substatus = 1004, body = body })
  elseif compiled.filter and container.indexing == "none" then
    if not route.flag(request, "x-ms-documentdb-query-enable-scan") then
      reply.refuse(400, "An invalid query has been specified with filters against path(s) excluded from indexing.")
    end
  end
end

local function page_limit(request)
  local limit = math.tointeger(tonumber(request.headers["x-ms-max-item-count"] or DEFAULT_PAGE_ITEMS))
  if not limit or limit == 0 or limit < -1 then
    reply.refuse(400, "The value of x-ms-max-item-count is invalid.")
  end
  limit = math.min(limit == -1 and math.maxinteger or limit, settings.page_size or math.maxinteger)
  if math.random() < (settings.empty_pages or 0) then
    return 0
  end
  return math.random() < (settings.short_pages or 0) and math.random(math.min(limit, DEFAULT_PAGE_ITEMS)) or limit
end

-- The ascending numbers of the only documents that can match, or nil if any can.
local function candidates(store, compiled, scope)
  if not compiled.ids then
    return scope.key and (store:lookup("key")[scope.key] or {})
  end
  local lookup, numbers, seen = store:lookup("id"), {}, {}
  for _, id in ipairs(compiled.ids) do
    for _, number in ipairs(lookup[id] or {}) do
      numbers[#numbers + 1], seen[number] = not seen[number] and number or nil, true
    end
  end
  table.sort(numbers)
  return numbers
end

-- Calls visit(document) for each match until it returns true. Returns the number to go on after, if it was stopped,
-- and how many documents were tested.
local function scan(container, compiled, scope, lsn, visit)
  local store, filter, now, tested = container.store, compiled.filter, clock.now(), 0
  local numbers, hashes = candidates(store, compiled, scope), store.hashes
  local min, max, key, after = scope.min, scope.max, scope.key, scope.after
  -- A lazy index has not seen the latest writes, and a filter silently misses them.
  local indexed = filter and container.indexing == "lazy" and now - (settings.lazy_seconds or 0) or math.maxinteger
  for i = numbers and 1 or after + 1, numbers and #numbers or store.last do
    local number = numbers and numbers[i] or i
    local hash = hashes[number]
    local document = hash >= min and hash < max and number > after and store:version(number, lsn, now)
    if document and (not key or document.key == key) and document.ts <= indexed then
      tested = tested + 1
      if (not filter or filter(document) == true) and visit(document) then
        return number - 1, tested
      end
    end
  end
  return nil, tested
end

local function count(container, compiled, scope, lsn)
  local total = 0
  local _, tested = scan(container, compiled, scope, lsn, function()
    total = total + 1
  end)
  return { compiled.count_format:format(total) }, nil, tested
end

local function collect(container, compiled, scope, lsn, limit)
  local items, size, bytes, project = {}, 0, 0, compiled.project
  local after, tested = scan(container, compiled, scope, lsn, function(document)
    if size >= limit then
      return true
    end
    local text = project(document)
    if text then
      bytes = bytes + #text + 1
      if bytes > MAX_PAGE_BYTES and size > 0 then
        return true
      end
      size = size + 1
      items[size] = document.rounds and json.round(text) or text
    end
  end)
  return items, after, tested
end

function query.serve(request, container)
  local store, compiled = container.store, compile(request, container.store)
  local scope = scopes.of_request(request, container)
  check_servable(request, container, compiled, scope)
  local lsn, factor = consistency.view(request, store, scope.range)
  local wanted = (compiled.top or math.maxinteger) - scope.taken
  local read = compiled.count_format and count or collect
  local items, after, tested = read(container, compiled, scope, lsn, math.min(wanted, page_limit(request)))
  local continuation = #items < wanted and scopes.continuation(container, scope, after, scope.taken + #items)
  local result = reply.page(container.rid, "Documents", items, continuation)
  local loaded = compiled.filter and container.indexing == "none" and tested or 0
  result.charge = factor * charges.page(#result.body, compiled.searches and tested or 0, loaded)
  return consistency.stamp(result, store, scope.range, lsn)
end

return query

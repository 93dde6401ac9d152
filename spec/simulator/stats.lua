-- Counters, and the request log.
local uv = require("luv")
local settings = require("spec.simulator.settings")

local stats = { in_flight = 0 }

function stats.reset()
  stats.log = {}
  stats.totals = { requests = 0, kinds = {}, writes = 0, throttled = 0, faults = 0, charge = 0, max_concurrency = 0 }
end

function stats.enter()
  stats.in_flight = stats.in_flight + 1
  stats.totals.max_concurrency = math.max(stats.totals.max_concurrency, stats.in_flight)
end

function stats.leave()
  stats.in_flight = stats.in_flight - 1
end

-- `result` is nil for a request that gets no reply.
function stats.record(request, result, fault)
  local totals, kind, status = stats.totals, request.kind or "invalid", result and result.status
  totals.requests, totals.kinds[kind] = totals.requests + 1, (totals.kinds[kind] or 0) + 1
  totals.writes = totals.writes + (request.committed and 1 or 0)
  totals.throttled = totals.throttled + (status == 429 and 1 or 0)
  totals.faults = totals.faults + (fault and 1 or 0)
  totals.charge = totals.charge + (request.charged or status == 429 and result.charge or 0)
  totals.last_ms = uv.now()
  totals.first_ms = totals.first_ms or totals.last_ms
  if settings.log_requests then
    local entry = { method = request.method, target = request.target, headers = request.headers, body = request.body }
    entry.kind, entry.status, entry.endpoint = kind, status, request.endpoint
    table.insert(stats.log, entry)
  end
end

stats.reset()

return stats

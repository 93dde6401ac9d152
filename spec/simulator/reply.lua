-- A reply is { status, substatus, body, charge, headers }, where `headers` is ready-made lines.
local json = require("spec.simulator.json")

local reply = {}

reply.NAMES = {
  [200] = "OK",
  [201] = "Created",
  [204] = "NoContent",
  [207] = "MultiStatus",
  [304] = "NotModified",
  [400] = "BadRequest",
  [401] = "Unauthorized",
  [403] = "Forbidden",
  [404] = "NotFound",
  [405] = "MethodNotAllowed",
  [408] = "RequestTimeout",
  [409] = "Conflict",
  [410] = "Gone",
  [412] = "PreconditionFailed",
  [413] = "RequestEntityTooLarge",
  [429] = "TooManyRequests",
  [449] = "RetryWith",
  [500] = "InternalServerError",
  [502] = "BadGateway",
  [503] = "ServiceUnavailable",
}

function reply.error(status, message, substatus)
  local body = json.encode({ code = reply.NAMES[status] or "Error", message = message })
  return { status = status, substatus = substatus, body = body }
end

-- Ends the request with an error reply.
function reply.refuse(status, message, substatus)
  error(reply.error(status, message, substatus))
end

-- The service sends no Retry-After, only its own header, and charges for the refusal.
function reply.throttled(wait_ms, substatus)
  local result = reply.error(429, "Request rate is large. More Request Units may be needed.", substatus or 3200)
  result.charge, result.headers = 0.38, ("x-ms-retry-after-ms: %d\r\n"):format(wait_ms)
  return result
end

function reply.header(result, name, value)
  result.headers = (result.headers or "") .. name .. ": " .. value .. "\r\n"
  return result
end

-- One page of a feed, from a list of JSON texts, which it uses up.
function reply.page(rid, name, items, continuation)
  -- The envelope joins the first and last items, so that 4 MB are copied once.
  local count = #items
  local last = math.max(count, 1)
  items[1] = '{"_rid":"' .. rid .. '","' .. name .. '":[' .. (items[1] or "")
  items[last] = items[last] .. '],"_count":' .. count .. "}"
  local body = table.concat(items, ",")
  local result = reply.header({ status = 200, body = body }, "x-ms-item-count", count)
  return continuation and reply.header(result, "x-ms-continuation", continuation) or result
end

local function keep_or_trace(problem)
  return type(problem) == "table" and problem or debug.traceback(problem, 2)
end

-- Calls a function that may refuse, and returns its reply either way. A bug in the simulator ends the process, since
-- a 500 would be retried and so go unnoticed.
function reply.catch(action, ...)
  local ok, result = xpcall(action, keep_or_trace, ...)
  if not ok and type(result) ~= "table" then
    io.stderr:write("simulator: ", result, "\n")
    os.exit(1)
  end
  return result
end

return reply

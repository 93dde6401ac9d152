-- Takes a request through the fault rules and the service, and decides when and whether its reply is sent.
local faults = require("spec.simulator.faults")
local reply = require("spec.simulator.reply")
local route = require("spec.simulator.route")
local service = require("spec.simulator.service")
local settings = require("spec.simulator.settings")
local stats = require("spec.simulator.stats")

-- `held` has a function for each reply that waits to be released.
local exchange = { held = {} }

local NO_FAULT = {}
local activity = 0

local function add_common_headers(request, result)
  if result.substatus then
    reply.header(result, "x-ms-substatus", result.substatus)
  end
  -- The account is the one resource whose reply has neither.
  if request.kind ~= "account" then
    activity = activity + 1
    local lines = "x-ms-activity-id: 00000000-0000-4000-8000-%012x\r\nx-ms-request-charge: %.2f\r\n"
    result.headers = lines:format(activity, result.charge or 0) .. (result.headers or "")
  end
end

local function answer(request, change_write_region)
  local refusal = reply.catch(route.resolve, request)
  local fault = not refusal and faults.choose(request, change_write_region) or NO_FAULT
  local result = refusal or not faults.prevents(fault) and reply.catch(service.serve, request)
  if fault.drop or fault.hang then
    return nil, fault
  end
  result = fault.status and faults.reply(fault) or result
  add_common_headers(request, result)
  return result, fault
end

function exchange.handle(request, connection, change_write_region)
  stats.enter()
  connection.on_close = stats.leave
  local result, fault = answer(request, change_write_region)
  stats.record(request, result, fault ~= NO_FAULT)
  local function finish()
    if not result then
      connection:close()
    elseif not connection.socket:is_closing() then
      connection.on_close = nil
      stats.leave()
      connection:send(result)
    end
  end
  local delay = (settings.latency_ms or 0) + (fault.delay_ms or 0)
  if fault.hold or fault.hang then
    table.insert(exchange.held, finish)
  elseif delay > 0 then
    connection:after(delay, finish)
  else
    finish()
  end
end

-- Sends the held replies, and drops the connections of hung requests.
function exchange.release()
  local held = exchange.held
  exchange.held = {}
  for _, finish in ipairs(held) do
    finish()
  end
end

return exchange

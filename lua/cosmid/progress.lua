-- Progress on standard error: a bar on a terminal, a plain line now and then in a log.
local system = require("cosmid.native.system")
local text = require("cosmid.text")

local progress = { is_verbose = false }

local TERMINAL_INTERVAL, LOG_INTERVAL, BAR_WIDTH = 0.2, 10, 12
local CLEAR = "\r\27[K"
local WRAP_OFF, WRAP_ON = "\27[?7l", "\27[?7h" -- a line that wrapped could not be drawn over

---@class cosmid.Meter
---@field label string
---@field documents integer
---@field done number in whatever unit `total` has
---@field total number 0 where it is not known
---@field charge number request units
---@field requests integer
---@field throttled integer
local meter = { label = "", documents = 0, done = 0, total = 0, charge = 0, requests = 0, throttled = 0 }
local started, started_charge, next_draw, is_terminal, is_drawn = 0, 0, math.huge, false, false

---@param label string
function progress.start(label)
  is_terminal = system.is_terminal(io.stderr) and os.getenv("TERM") ~= "dumb"
  meter.label, meter.documents, meter.done, meter.total = label, 0, 0, 0
  started, started_charge = system.now(), meter.charge
  next_draw = started + (is_terminal and TERMINAL_INTERVAL or LOG_INTERVAL)
end

function progress.stop()
  if is_drawn then
    io.stderr:write(CLEAR)
  end
  next_draw, is_drawn = math.huge, false
end

---@param amount number more work, in the unit that `advance` is given
function progress.expect(amount)
  meter.total = meter.total + amount
end

---@param documents integer
---@param amount? number the work that they stand for, by default their count
function progress.advance(documents, amount)
  meter.documents, meter.done = meter.documents + documents, meter.done + (amount or documents)
end

---@param charge number
---@param was_throttled boolean
function progress.note_request(charge, was_throttled)
  meter.charge, meter.requests = meter.charge + charge, meter.requests + 1
  meter.throttled = meter.throttled + (was_throttled and 1 or 0)
end

---What this process has asked of the service so far.
---@return { request_units: number, requests: integer, throttled: integer }
function progress.usage()
  return { request_units = math.ceil(meter.charge), requests = meter.requests, throttled = meter.throttled }
end

---@param seconds number since the start
---@return string
local function describe(seconds)
  local parts = { ("%s docs, %s/s"):format(text.number(meter.documents), text.number(meter.documents / seconds)) }
  if meter.requests > 0 then
    parts[#parts + 1] = text.number((meter.charge - started_charge) / seconds) .. " RU/s"
    parts[#parts + 1] = ("%.0f%% throttled"):format(100 * meter.throttled / meter.requests)
  end
  if meter.done > 0 and meter.done < meter.total then
    parts[#parts + 1] = text.duration(seconds * (meter.total - meter.done) / meter.done) .. " left"
  end
  return table.concat(parts, ", ")
end

---@return string the label, where the end is not known
local function bar()
  if meter.total == 0 then
    return meter.label
  end
  local filled = math.floor(BAR_WIDTH * math.min(meter.done / meter.total, 1))
  return "[" .. ("#"):rep(filled) .. ("."):rep(BAR_WIDTH - filled) .. "]"
end

---Draws, if it is time to.
function progress.tick()
  local now = system.now()
  if now < next_draw then
    return
  end
  next_draw = now + (is_terminal and TERMINAL_INTERVAL or LOG_INTERVAL)
  local line = describe(now - started)
  if not is_terminal then
    io.stderr:write(("cosmid: %s: %s\n"):format(meter.label, line))
    return
  end
  io.stderr:write(CLEAR .. WRAP_OFF .. bar() .. " " .. line .. WRAP_ON)
  is_drawn = true
end

---Prints a line without tearing the bar.
---@param message string
function progress.say(message)
  io.stderr:write(is_drawn and CLEAR or "", "cosmid: ", text.printable(message), "\n")
  is_drawn = false
end

return progress

-- Spaces out the requests that share one budget of request units, and has fewer in flight when they are throttled.
local system = require("cosmid.native.system")
local tasks = require("cosmid.tasks")

local pacer = {}

pacer.MAX_IN_FLIGHT = 256

local FIRST_WINDOW, LEAST_WINDOW, SHRINK = 16, 2, 0.5
local HEADROOM = 0.99 -- aiming at the limit itself would run into it at every jitter
local CATCH_UP = 0.02 -- seconds of unused budget that may be spent later; more would overdraw the next second

---@class cosmid.Pacer
---@field rate? number request units a second
---@field private window cosmid.Pool
---@field private turn cosmid.Pool
---@field private ready_at number
---@field private paused_until number
---@field private was_throttled? boolean
---@field private price table<string, number> the charge for each estimated unit, by kind of request
local Pacer = {}
Pacer.__index = Pacer

---@param rate? number
---@return cosmid.Pacer
function pacer.new(rate)
  local self = { rate = rate, window = tasks.pool(FIRST_WINDOW), turn = tasks.pool(1), price = {} }
  self.ready_at, self.paused_until = system.now(), 0
  return setmetatable(self, Pacer)
end

---Waits until a request may go.
---@param kind string
---@param estimate number request units
---@return table slot to close once the reply is in
---@return number reserved
function Pacer:admit(kind, estimate)
  local slot = self.window:borrow(1)
  if not self.rate and self.paused_until == 0 then
    return slot, 0
  end
  local _ <close> = self.turn:borrow(1)
  local function delay()
    return math.max(self.ready_at, self.paused_until) - system.now()
  end
  while delay() > 0 and not system.was_interrupted() do
    tasks.sleep(math.min(delay(), 0.1))
  end
  local reserved = estimate * (self.price[kind] or 1)
  if self.rate then
    self.ready_at = math.max(self.ready_at, system.now() - CATCH_UP) + reserved / (self.rate * HEADROOM)
  end
  return slot, reserved
end

---Puts the real charge in place of the reserved one.
---@param kind string
---@param estimate number
---@param reserved number
---@param charge number
---@param succeeded boolean
function Pacer:settle(kind, estimate, reserved, charge, succeeded)
  if self.rate then
    self.ready_at = self.ready_at + (charge - reserved) / (self.rate * HEADROOM)
  end
  if succeeded then
    self.price[kind] = 0.7 * (self.price[kind] or charge / estimate) + 0.3 * charge / estimate
    local window = self.window
    window.size = math.min(window.size + (self.was_throttled and 1 / window.size or 1), pacer.MAX_IN_FLIGHT)
  end
end

---Holds every request back for as long as the service asks.
---@param seconds number
function Pacer:throttle(seconds)
  local now = system.now()
  if now >= self.paused_until then -- the others that were in flight tell the same story
    self.window.size = math.max(math.min(self.window.size, self.window.used + 1) * SHRINK, LEAST_WINDOW)
  end
  self.was_throttled, self.paused_until = true, math.max(self.paused_until, now + seconds)
end

return pacer

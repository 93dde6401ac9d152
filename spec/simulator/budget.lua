-- Provisioned throughput: so many request units in each second.
local uv = require("luv")

local Budget = {}
Budget.__index = Budget

-- Nil without a throughput, since such a container has no limit.
function Budget.new(throughput, autoscale)
  return throughput and setmetatable({ limit = throughput, autoscale = autoscale, spent = 0, second = 0 }, Budget)
end

-- Milliseconds until a request would be let in, or nil if it may run now. A request's cost is known only after it
-- has run, so one may overdraw the budget, and later seconds pay that back.
function Budget:wait()
  local now = uv.now()
  local second = now // 1000
  self.spent, self.second = math.max(0, self.spent - (second - self.second) * self.limit), second
  if self.spent >= self.limit then
    return math.floor(self.spent / self.limit) * 1000 - now % 1000
  end
end

function Budget:spend(charge)
  self.spent = self.spent + charge
end

return Budget

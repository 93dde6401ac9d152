-- What the moves that are left will cost.
local charges = require("cosmid.cosmos.charges")
local fleet = require("cosmid.fleet")

local ASSUMED_RATE = 5000 -- half of what one physical partition can take
local MERGE_FACTOR = 1.5 -- three operations in place of two
local IS_LEFT = { planned = true, moving = true, reverted = true }

---@class cosmid.Estimate
---@field request_units integer
---@field seconds integer
---@field is_rate_assumed boolean

---@param all cosmid.TenantTally[]
---@return cosmid.Estimate? none if no request is needed
return function(all)
  local units, longest, total, is_rate_assumed = 0, 0, 0, false
  for _, tenant in ipairs(all) do
    local scopes, seconds = {}, 0
    for _, scope in ipairs(tenant.scopes) do
      scopes[scope.scope] = scope
    end
    for _, bucket in ipairs(tenant.buckets) do
      local scope = scopes[bucket.scope]
      if scope.container and IS_LEFT[bucket.state] then -- an export has no container, and costs nothing
        local cost = charges.moves(bucket.count, bucket.bytes) * (bucket.reason == "merge" and MERGE_FACTOR or 1)
        units, seconds = units + cost, seconds + cost / (scope.rate or ASSUMED_RATE)
        is_rate_assumed = is_rate_assumed or not scope.rate
      end
    end
    longest, total = math.max(longest, seconds), total + seconds
  end
  if units == 0 then
    return nil
  end
  local seconds = math.ceil(math.max(longest, total / fleet.TENANTS_AT_ONCE))
  return { request_units = math.ceil(units), seconds = seconds, is_rate_assumed = is_rate_assumed }
end

-- A half-migrated app finds its documents under neither setting, so one open decision holds back all of its writes.
local reasons = require("cosmid.reasons")
local tally = require("cosmid.run.tally")

local hold = {}

---A conflict that apply itself met does not count: by then, going on leaves less half done than stopping.
---@param tenant cosmid.TenantTally
---@return boolean
local function needs_decision(tenant)
  for _, bucket in ipairs(tenant.buckets) do
    if bucket.is_problem == 0 and reasons.by_code[bucket.reason].needs_decision then
      return true
    end
  end
  return not tenant.is_planned
end

---A tenant is held as a whole, which holds each of its apps, and so every tenant that one of those serves.
---@param all cosmid.TenantTally[]
---@return table<cosmid.TenantTally, boolean>
function hold.tenants(all)
  local held, held_apps, claims_nothing = {}, {}, tally.claims_nothing(all)
  repeat
    local has_grown = false
    for _, tenant in ipairs(all) do
      local is_held = claims_nothing or needs_decision(tenant)
      for _, entity in ipairs(tenant.entities) do
        is_held = is_held or held_apps[entity.app]
      end
      if is_held and not held[tenant] then
        held[tenant], has_grown = true, true
        for _, entity in ipairs(tenant.entities) do
          held_apps[entity.app] = true
        end
      end
    end
  until not has_grown
  return held
end

return hold

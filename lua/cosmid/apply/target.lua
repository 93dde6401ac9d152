-- A run belongs to its target: the account, and each container as it was when the plan was made.
local failure = require("cosmid.failure")

local target = {}

---@param tenant cosmid.Tenant
---@param account cosmid.Account
function target.check_account(tenant, account)
  if account.id ~= tenant.target then
    failure.raise(
      "this run was planned against the account %s, but the credentials lead to %s",
      tenant.target,
      account.id
    )
  end
end

---@param scope cosmid.Scope
---@param container cosmid.Container
function target.check_container(scope, container)
  if container.rid ~= scope.rid then
    failure.raise(
      "container %s is not the one that this run was planned against: it was recreated or restored. Plan again",
      container.name
    )
  end
end

---@param default_ttl? integer
---@return number
local function length_of(default_ttl)
  return default_ttl and default_ttl > 0 and default_ttl or math.huge
end

---What to judge a container's documents by. A plan's deadlines rest on the default time to live that it saw, so apply
---refuses another. Revert must work regardless, and takes the longer, so that it never ends a life early.
---@param scope cosmid.Scope
---@param container cosmid.Container
---@param direction cosmid.Direction
---@return cosmid.Facts
function target.facts(scope, container, direction)
  local planned, now = scope.default_ttl, container.default_ttl
  if planned ~= now and not direction.is_backward then
    local message = "the default time to live of container %s has changed from %s to %s since the plan. Plan again"
    failure.raise(message, container.name, planned or "off", now or "off")
  elseif planned and length_of(planned) > length_of(now) then
    return setmetatable({ default_ttl = planned }, { __index = container })
  end
  return container
end

return target

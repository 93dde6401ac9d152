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

---Which documents are blocked for their expiry, and the deadlines to keep, rest on the default that the plan saw.
---@param scope cosmid.Scope
---@param container cosmid.Container
function target.check_expiry(scope, container)
  if container.default_ttl ~= scope.default_ttl then
    local message = "the default time to live of container %s has changed from %s to %s since the plan. Plan again"
    failure.raise(message, container.name, scope.default_ttl or "off", container.default_ttl or "off")
  end
end

return target

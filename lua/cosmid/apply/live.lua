-- Applies or reverts the plan of a tenant that is a live database.
local checkpoint = require("cosmid.apply.checkpoint")
local classify = require("cosmid.plan.classify")
local database = require("cosmid.cosmos.database")
local failure = require("cosmid.failure")
local fleet = require("cosmid.fleet")
local model = require("cosmid.rules.model")
local mover = require("cosmid.apply.mover")
local moves = require("cosmid.run.moves")
local partition = require("cosmid.partition")
local probe = require("cosmid.apply.probe")
local target = require("cosmid.apply.target")
local tasks = require("cosmid.tasks")
local tenants = require("cosmid.run.tenants")

local CONTAINERS_AT_ONCE = 4

---@param options cosmid.Options
---@return (fun(key: string): boolean)?
local function partition_filter(options)
  if not (options.shard or options.partition) then
    return nil
  end
  local shard, readings = options.shard, options.partition and partition.readings(options.partition)
  return function(key)
    if shard and partition.shard(key, shard.count) ~= shard.index then
      return false
    end
    return not readings or partition.starts_with(key, readings)
  end
end

---@param run cosmid.Run
---@param tenant cosmid.Tenant
---@param scopes cosmid.Scope[] those with something to do
---@param direction cosmid.Direction
---@param options cosmid.Options
return function(run, tenant, scopes, direction, options)
  local rules = fleet.model(tenant.entry, tenants.rules(run), run:get("reverse") == 1)
  local db, routes = database.open(fleet.connection(tenant.entry, options)), {}
  target.check_account(tenant, db.account)
  if db.account.is_multi_write and not options.writers_stopped then
    failure.raise(
      "account %s takes writes in several regions, and checks an etag in only one, so another writer's change could be "
        .. "lost. Stop every writer, then add --writers-stopped",
      db.account.id
    )
  end
  for i, scope in ipairs(scopes) do
    local container = db:container(scope.container, scope.session)
    target.check_container(scope, container)
    local facts = target.facts(scope, container, direction)
    local classifier = classify.new(rules, model.entities_in(rules, container.name), facts)
    routes[i] =
      { run = run, scope = scope, container = container, classifier = classifier, includes = partition_filter(options) }
  end
  tasks.each(routes, CONTAINERS_AT_ONCE, function(route)
    probe.require_atomic(route.container, moves.special_characters(run, route.scope))
  end)
  tasks.each(routes, CONTAINERS_AT_ONCE, function(route)
    checkpoint.enter(route)
    local problem = failure.attempt(mover.move, route, direction)
    checkpoint.leave(route)
    failure.check(not problem, problem)
  end)
end

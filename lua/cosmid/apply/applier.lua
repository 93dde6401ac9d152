-- Takes a run's moves in one direction, tenant by tenant.
local failure = require("cosmid.failure")
local fleet = require("cosmid.fleet")
local hold = require("cosmid.apply.hold")
local progress = require("cosmid.progress")
local shards = require("cosmid.run.shards")
local system = require("cosmid.native.system")
local tally = require("cosmid.run.tally")
local tenants = require("cosmid.run.tenants")

local applier = {}

---@param tenant cosmid.TenantTally
---@param direction cosmid.Direction
---@return cosmid.Scope[] scopes those with something to do
---@return integer count
local function open_work(tenant, direction)
  local is_open =
    { moving = true, reverting = true, [direction.waiting[1]] = true, [direction.waiting[2] or "moving"] = true }
  local has_work, scopes, count = {}, {}, 0
  for _, bucket in ipairs(tenant.buckets) do
    if is_open[bucket.state] then
      has_work[bucket.scope], count = true, count + bucket.count
    end
  end
  for _, scope in ipairs(tenant.scopes) do
    scopes[#scopes + 1] = has_work[scope.scope] and scope or nil
  end
  return scopes, count
end

---@param picked cosmid.Tenant[]
---@param direction cosmid.Direction
---@param options cosmid.Options
local function check_options(picked, direction, options)
  local has_export = false
  for _, tenant in ipairs(picked) do
    has_export = has_export or tenant.entry.file ~= nil
  end
  if has_export and direction.is_backward then
    failure.raise("this plan was made from an export, which apply never changes, so there is nothing to revert")
  elseif has_export and not options.out then
    failure.raise("this plan was made from an export: say where to write the result, with --out")
  elseif has_export and (options.shard or options.partition) then
    failure.raise("an export is written whole: --shard and --partition are for live databases")
  elseif options.out and not has_export then
    failure.raise("--out is for a plan that was made from an export, and this one is of a live database")
  end
end

---@class cosmid.Applied
---@field held integer tenants that an open decision held back
---@field failed integer

---@param run cosmid.Run
---@param direction cosmid.Direction
---@param options cosmid.Options
---@return cosmid.Applied
function applier.run(run, direction, options)
  local all = tally.tenants(run)
  local picked, going, result = fleet.pick(all, options.only), {}, { held = 0, failed = 0 }
  local held = not (direction.is_backward or options.partial) and hold.tenants(all) or {}
  check_options(picked, direction, options)
  progress.start(direction.sending)
  for _, tenant in ipairs(picked) do
    result.held = result.held + (held[tenant] and 1 or 0)
    if tenant.is_planned and not held[tenant] then
      going[#going + 1] = tenant
      progress.expect(select(2, open_work(tenant, direction)) / (options.shard and options.shard.count or 1))
    end
  end
  if options.shard then
    shards.record(run, options.shard, false)
  end

  system.catch_interrupt()
  local ok, problem = xpcall(fleet.each, failure.trace, going, function(tenant)
    local scopes = open_work(tenant, direction)
    if tenant.entry.file then
      require("cosmid.apply.export")(run, tenant, options.out)
    elseif scopes[1] then
      require("cosmid.apply.live")(run, tenant, scopes, direction, options)
    end
  end, function(tenant)
    result.failed = result.failed + (tenant.error and 1 or 0)
    tenants.save(run, tenant)
  end)
  progress.stop()

  local is_whole = ok
    and result.failed + result.held == 0
    and not (system.was_interrupted() or options.only or options.partition)
  if options.shard then
    shards.record(run, options.shard, is_whole)
  end
  if ok or failure.is(problem) and not problem.is_fatal then
    run:commit()
  end
  if not ok then
    error(problem, 0)
  elseif system.was_interrupted() then
    failure.raise("interrupted. The batches in flight have ended; run the same %s command to go on", direction.command)
  end
  return result
end

return applier

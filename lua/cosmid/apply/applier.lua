-- Takes a run's moves in one direction, tenant by tenant.
local directions = require("cosmid.apply.directions")
local failure = require("cosmid.failure")
local fleet = require("cosmid.fleet")
local hold = require("cosmid.apply.hold")
local moves = require("cosmid.run.moves")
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
  local is_open = { moving = true, reverting = true }
  for _, state in ipairs(direction.waiting) do
    is_open[state] = true
  end
  local has_work, scopes, count = {}, {}, 0
  for _, bucket in ipairs(tenant.buckets) do
    if is_open[bucket.state] or bucket.reason == "old_id_taken" then
      has_work[bucket.scope], count = true, count + bucket.count
    end
  end
  for _, scope in ipairs(tenant.scopes) do
    if has_work[scope.scope] then
      table.insert(scopes, scope)
    end
  end
  return scopes, count
end

---@param picked cosmid.Tenant[]
---@param options cosmid.Options
local function check_options(picked, options)
  local has_export = false
  for _, tenant in ipairs(picked) do
    has_export = has_export or tenant.entry.file ~= nil
  end
  if has_export and not options.out then
    failure.raise("this plan was made from an export: say where to write the result, with --out")
  elseif has_export and (options.shard or options.partition) then
    failure.raise("an export is written whole: --shard and --partition are for live databases")
  elseif options.out and not has_export then
    failure.raise("--out is for a plan that was made from an export, and this one is of a live database")
  end
end

---@param run cosmid.Run
---@param tenant cosmid.TenantTally
---@param direction cosmid.Direction
---@param options cosmid.Options
local function move_tenant(run, tenant, direction, options)
  local scopes = open_work(tenant, direction)
  if tenant.entry.file then
    return require("cosmid.apply.export")(run, tenant, options.out)
  elseif scopes[1] then
    require("cosmid.apply.live")(run, tenant, scopes, direction, options)
  end
  if options.partition or options.shard then -- some documents have not been looked at
    return
  end
  -- What kept a document from going the other way no longer matters: it is on the side that is wanted now.
  local other = direction.is_backward and directions.forward or directions.backward
  for _, scope in ipairs(tenant.scopes) do
    moves.clear_problems(run, scope, other.waiting)
  end
end

---@class cosmid.Applied
---@field held integer tenants that an open decision held back
---@field failed integer

---@param run cosmid.Run
---@param direction cosmid.Direction
---@param options cosmid.Options
---@return cosmid.TenantTally[] going
---@return integer held
local function choose_tenants(run, direction, options)
  local all = tally.tenants(run)
  local picked, is_held, going, held = fleet.pick(all, options.only), {}, {}, 0
  check_options(picked, options)
  if not (direction.is_backward or options.partial) then
    is_held = hold.tenants(all)
  end
  for _, tenant in ipairs(picked) do
    if is_held[tenant] then
      held = held + 1
    elseif tenant.is_planned then
      table.insert(going, tenant)
    end
  end
  return going, held
end

---@param run cosmid.Run
---@param direction cosmid.Direction
---@param options cosmid.Options
---@return cosmid.Applied
function applier.run(run, direction, options)
  local going, held = choose_tenants(run, direction, options)
  progress.start(direction.sending)
  for _, tenant in ipairs(going) do
    local _, count = open_work(tenant, direction)
    progress.expect(count / (options.shard and options.shard.count or 1))
  end
  if options.shard then
    shards.record(run, options.shard, false)
  end

  local failed = 0
  system.catch_interrupt()
  local ok, problem = xpcall(fleet.each, failure.trace, going, function(tenant)
    move_tenant(run, tenant --[[@as cosmid.TenantTally]], direction, options)
  end, function(tenant)
    failed = failed + (tenant.error and 1 or 0)
    tenants.save(run, tenant)
  end)
  progress.stop()

  if options.shard then
    local is_cut_short = not ok or system.was_interrupted() or failed + held > 0
    local is_narrowed = options.partition or (options.only and options.only[1])
    shards.record(run, options.shard, not (is_cut_short or is_narrowed))
  end
  ---@cast problem any
  if ok or (failure.is(problem) and not problem.is_fatal) then
    run:commit()
  end
  if not ok then
    error(problem, 0)
  elseif system.was_interrupted() then
    failure.raise("interrupted. The batches in flight have ended; run the same %s command to go on", direction.command)
  end
  return { held = held, failed = failed }
end

return applier

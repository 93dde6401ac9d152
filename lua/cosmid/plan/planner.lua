-- Fills a run: `audit` does it in a temporary one, `plan` in a file, and `verify` and `revert` with a watcher.
local document = require("cosmid.document")
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local fleet = require("cosmid.fleet")
local model = require("cosmid.rules.model")
local partition = require("cosmid.partition")
local progress = require("cosmid.progress")
local run_file = require("cosmid.run.file")
local system = require("cosmid.native.system")
local tenants = require("cosmid.run.tenants")

local planner = {}

local COMMIT_SECONDS = 1

---Compares what is read with an earlier run.
---@class cosmid.Watcher
---@field adopt fun(self: cosmid.Watcher, container: cosmid.Container) before a container is read
---@field watch fun(self: cosmid.Watcher, scan: cosmid.Scan): cosmid.Watch?
---@field finish fun(self: cosmid.Watcher, job: cosmid.Job)

---The planning of one tenant.
---@class cosmid.Job
---@field run cosmid.Run
---@field tenant cosmid.Tenant
---@field model cosmid.Model
---@field connection cosmid.DatabaseOptions
---@field full? boolean
---@field readings? string[] what `--partition` stands for
---@field watcher? cosmid.Watcher

---@class cosmid.Brief
---@field entries cosmid.Entry[]
---@field sources cosmid.Sources
---@field options cosmid.Options
---@field watcher_for? fun(name: string): cosmid.Watcher

---Loads every tenant's rules, so that a mistake stops the command before it reads anything.
---@param brief cosmid.Brief
---@return table<string, cosmid.Model> by tenant
local function load_models(brief)
  local models, policies = {}, {}
  for _, entry in ipairs(brief.entries) do
    fleet.in_name_of(entry, function()
      models[entry.name] = fleet.model(entry, brief.sources, brief.options.reverse)
      model.entities_in(models[entry.name], entry.container) -- refuses a container that has none
    end)
    model.check_policies(models[entry.name].entities, entry.rules, policies, "tenant " .. entry.name)
  end
  return models
end

---@param run cosmid.Run
---@param brief cosmid.Brief
---@param models table<string, cosmid.Model>
local function register(run, brief, models)
  for _, name in ipairs({ "rules", "partition", "reverse" }) do
    run:set(name, brief.options[name])
  end
  for _, entry in ipairs(brief.entries) do
    tenants.add(run, entry, model.entities_in(models[entry.name], entry.container))
  end
  if brief.options.only and brief.options.only[1] then
    run:set("only", table.concat(brief.options.only, ", "))
  end
end

---@param run cosmid.Run
---@param brief cosmid.Brief
---@param tenant cosmid.Tenant
---@param rules cosmid.Model
local function plan_tenant(run, brief, tenant, rules)
  local options = brief.options
  local job = {
    run = run,
    tenant = tenant,
    model = rules,
    connection = fleet.connection(tenant.entry, options),
    full = options.full,
    readings = options.partition and partition.readings(options.partition),
    watcher = brief.watcher_for and brief.watcher_for(tenant.name),
  }
  require(tenant.entry.file and "cosmid.plan.export" or "cosmid.plan.live")(job)
  if job.watcher then
    job.watcher:finish(job)
  end
  tenant.is_planned = true
end

---Plans the tenants that are not planned yet.
---@param run cosmid.Run
---@param brief cosmid.Brief
---@param models table<string, cosmid.Model>
local function plan_tenants(run, brief, models)
  local waiting, next_commit = {}, system.now() + COMMIT_SECONDS
  for _, tenant in ipairs(tenants.all(run)) do
    if not tenant.is_planned then
      tenants.clear(run, tenant)
      table.insert(waiting, tenant)
    end
  end
  local function work(tenant)
    plan_tenant(run, brief, tenant, models[tenant.name])
  end
  local function finish(tenant)
    if not tenant.is_planned then
      tenants.clear(run, tenant)
    end
    tenants.save(run, tenant)
    if run.path and system.now() > next_commit then
      tenants.save_rules(run, brief.sources)
      run:commit()
      next_commit = system.now() + COMMIT_SECONDS
    end
  end
  progress.start("reading")
  fleet.each(waiting, work, finish)
  progress.stop()
end

---@param options cosmid.Options
---@return cosmid.Brief
function planner.brief(options)
  return { entries = fleet.entries(options), sources = {}, options = options }
end

---@param brief cosmid.Brief
---@return cosmid.Run run a temporary one
function planner.audit(brief)
  local models, run = load_models(brief), run_file.temporary()
  register(run, brief, models)
  plan_tenants(run, brief, models)
  return run
end

---@param run cosmid.Run
---@param identity string
local function require_resumable(run, identity)
  local is_finished = true
  for _, tenant in ipairs(tenants.all(run)) do
    is_finished = is_finished and tenant.is_planned
  end
  if is_finished then
    failure.raise("%s already holds a plan, and plan never overwrites a run file. Choose another name", run.path)
  elseif run:get("identity") ~= identity then
    failure.raise("%s holds an unfinished plan of other rules or tenants. Choose another name", run.path)
  end
end

---What must be the same for one command to finish another's plan.
---@param brief cosmid.Brief with its rules loaded
---@return string
local function identity_of(brief)
  local options, digests = brief.options, {}
  for name, source in pairs(brief.sources) do
    digests[name] = files.digest(source)
  end
  return files.digest(document.text({ brief.entries, digests, options.partition or false, options.reverse or false }))
end

local SOURCE_OPTIONS = { "database", "tenants", "container", "endpoint", "auth", "ca_file", "param" }

---The options that say where the documents are, for a later command to suggest a plan of the same ones.
---@param options cosmid.Options
---@return string JSON
local function source_of(options)
  local source = {}
  for _, name in ipairs(SOURCE_OPTIONS) do
    source[name] = options[name]
  end
  return document.text(source)
end

---Plans into a file, or finishes the plan that it holds.
---@param brief cosmid.Brief
---@param path string
---@return cosmid.Run
function planner.plan(brief, path)
  local models = load_models(brief)
  local identity = identity_of(brief)
  local run, is_new = run_file.for_planning(path)
  local ok, problem = xpcall(function()
    if is_new then
      run:set("id", files.unique_name())
      run:set("identity", identity)
      run:set("planned_at", os.time())
      run:set("source", source_of(brief.options))
      register(run, brief, models)
      tenants.save_rules(run, brief.sources)
      run:commit()
    else
      require_resumable(run, identity)
    end
    plan_tenants(run, brief, models)
    tenants.save_rules(run, brief.sources)
    run:commit()
  end, failure.trace)
  if not ok then
    run:close()
    if is_new and brief.entries[1].name == "" then
      os.remove(path) -- it holds nothing, and would be in the way of a corrected command
    end
    error(problem, 0)
  end
  return run
end

return planner

-- Turns a command's SOURCE into a list of entries, one for each tenant, and works on tenants side by side.
local document = require("cosmid.document")
local endpoint = require("cosmid.cosmos.endpoint")
local failure = require("cosmid.failure")
local model = require("cosmid.rules.model")
local progress = require("cosmid.progress")
local system = require("cosmid.native.system")
local tasks = require("cosmid.tasks")
local tenants_file = require("cosmid.tenants_file")
local text = require("cosmid.text")

local fleet = {}

fleet.TENANTS_AT_ONCE = 16

---Where a tenant is and which rules it has. A run file keeps this, so it holds no credential.
---@class cosmid.Entry
---@field name string
---@field rules string
---@field params table
---@field database? string
---@field connection_env? string
---@field endpoint? string
---@field auth? string
---@field ca_file? string
---@field file? string
---@field container? string
---@field app? string
---@field overrides? table
---@field ruled_containers? string[] where tenants share a database: the containers that any of them has rules for

---A command's options, named as on the command line.
---@class cosmid.Options
---@field rules? string
---@field database? string
---@field file? string
---@field tenants? string
---@field endpoint? string
---@field auth? string
---@field ca_file? string
---@field container? string
---@field params? table<string, any>
---@field only? string[]
---@field partition? string
---@field full? boolean
---@field reverse? boolean
---@field max_ru? number
---@field priority? "low"|"high"
---@field timeout? number
---@field run? string
---@field out? string
---@field partial? boolean
---@field writers_stopped? boolean
---@field shard? { index: integer, count: integer }
---@field format? string

---@generic T: { name: string }
---@param tenants T[]
---@param names? string[] none picks them all
---@return T[]
function fleet.pick(tenants, names)
  local is_known, is_picked, kept = {}, {}, {}
  for _, tenant in ipairs(tenants) do
    is_known[tenant.name] = true
  end
  for _, name in ipairs(names or {}) do
    if is_known[""] then
      failure.raise("--only picks from the tenants of --tenants. Where tenants are partition keys, use --partition")
    elseif not is_known[name] then
      local nearest = text.nearest(name, text.sorted_keys(is_known))
      failure.raise("--only: no tenant is named %q%s", name, nearest and ('; did you mean "%s"?'):format(nearest) or "")
    end
    is_picked[name] = true
  end
  for _, tenant in ipairs(tenants) do
    if is_picked[tenant.name] or not next(is_picked) then
      table.insert(kept, tenant)
    end
  end
  return kept
end

---@param entry cosmid.Entry
---@param sources cosmid.Sources
---@param reverse? boolean
---@return cosmid.Model
function fleet.model(entry, sources, reverse)
  local params = document.to_table(document.parse(document.text(entry.params))) -- a copy, which rules may change
  local options =
    { params = params, sources = sources, overrides = entry.overrides, app = entry.app, reverse = reverse }
  return model.load(entry.rules, options)
end

---Calls `work`, and puts the tenant's name before a failure.
---@param entry cosmid.Entry
---@param work fun()
function fleet.in_name_of(entry, work)
  local problem = failure.attempt(work)
  if problem and entry.name ~= "" then
    failure.raise("tenant %s: %s", entry.name, problem)
  end
  failure.check(not problem, problem)
end

---Fills in from the command line what an entry leaves open.
---@param entry cosmid.Entry
---@param options cosmid.Options
local function complete(entry, options)
  entry.rules, entry.container = entry.rules or options.rules, entry.container or options.container
  local params = {} -- a table that several tenants share stays as it is
  for _, given in ipairs({ entry.params or {}, options.params or {} }) do
    for name, value in pairs(given) do
      params[name] = value
    end
  end
  entry.params = params
  if entry.file then
    return
  elseif not entry.connection_env then
    entry.endpoint, entry.auth = entry.endpoint or options.endpoint, entry.auth or options.auth
  end
  entry.endpoint = entry.endpoint and endpoint.parse(entry.endpoint, "the endpoint").url
  local ca_file = entry.ca_file or options.ca_file
  entry.ca_file = ca_file and failure.check(system.real_path(ca_file))
end

---Tenants that share a database need containers of their own, and one's are not strays in another's report.
---@param neighbours cosmid.Entry[]
local function share_out_containers(neighbours)
  local owners = {}
  for _, entry in ipairs(neighbours) do
    fleet.in_name_of(entry, function()
      for _, entity in ipairs(model.entities_in(fleet.model(entry, {}), entry.container)) do
        owners[entity.container] = owners[entity.container] or entry.name
        if owners[entity.container] ~= entry.name then
          fleet.refuse_shared(entity.container, owners[entity.container])
        end
      end
    end)
  end
  local names = text.sorted_keys(owners)
  for _, entry in ipairs(neighbours) do
    entry.ruled_containers = names
  end
end

---@param container string
---@param owner string
function fleet.refuse_shared(container, owner)
  local message = "tenant %s has the same database and container %s, so each document would be planned twice. "
    .. "List it once. Where tenants are partition keys, pick one with --partition"
  failure.raise(message, owner, container)
end

---@param entries cosmid.Entry[]
local function find_neighbours(entries)
  local by_database = {}
  for _, entry in ipairs(entries) do
    if entry.database then
      local address = ("%s %s"):format(entry.endpoint or entry.connection_env, entry.database)
      by_database[address] = by_database[address] or {}
      table.insert(by_database[address], entry)
    end
  end
  for _, address in ipairs(text.sorted_keys(by_database)) do
    if #by_database[address] > 1 then
      share_out_containers(by_database[address])
    end
  end
end

---@param options cosmid.Options
---@return cosmid.Entry[]
function fleet.entries(options)
  local sources = 0
  for _, name in ipairs({ "database", "file", "tenants" }) do
    if options[name] == "" then
      failure.raise("--%s is empty", name)
    elseif options[name] then
      sources = sources + 1
    end
  end
  if sources ~= 1 then
    failure.raise("give one source: --database NAME, --file EXPORT or --tenants FILE")
  elseif options.endpoint then
    endpoint.parse(options.endpoint, "--endpoint") -- even if no tenant uses it, since reports repeat it
  end
  local entries = { { name = "", database = options.database, file = options.file } }
  if options.tenants then
    entries = tenants_file.read(options.tenants, options.params or {})
  end
  for _, entry in ipairs(entries) do
    complete(entry, options)
  end
  find_neighbours(entries)
  return fleet.pick(entries, options.only)
end

---How to reach a tenant's database.
---@param entry cosmid.Entry
---@param options cosmid.Options
---@return cosmid.DatabaseOptions
function fleet.connection(entry, options)
  local connection = {
    database = entry.database,
    connection_env = entry.connection_env,
    endpoint = entry.endpoint,
    auth = entry.auth,
    ca_file = entry.ca_file,
    priority = options.priority,
    timeout = options.timeout,
    max_ru = options.max_ru,
    shards = options.shard and options.shard.count,
  }
  if options.tenants then -- its entries have just taken what they need from these options
    return connection
  end
  -- A later command may sign in differently from the plan.
  connection.ca_file = options.ca_file or entry.ca_file
  if not entry.connection_env then
    connection.auth = options.auth or entry.auth
    if options.endpoint and (entry.name == "" or not entry.endpoint) then
      connection.endpoint = options.endpoint
    end
  end
  return connection
end

---Works on each tenant. In a fleet, one tenant's failure is kept as its `error` and stops no other.
---@param tenants cosmid.Tenant[]
---@param work fun(tenant: cosmid.Tenant)
---@param finish fun(tenant: cosmid.Tenant) called after a failure too
function fleet.each(tenants, work, finish)
  tasks.each(tenants, fleet.TENANTS_AT_ONCE, function(tenant)
    if system.was_interrupted() then
      return
    end
    local problem = failure.attempt(work, tenant)
    tenant.error = not system.was_interrupted() and problem or nil
    finish(tenant)
    if tenant.error and tenant.name == "" then
      failure.raise("%s", tenant.error)
    elseif tenant.error then
      progress.say(("tenant %s: %s"):format(tenant.name, tenant.error))
    end
  end)
end

return fleet

-- Turns a command's SOURCE into a list of entries, one for each tenant, and works on tenants side by side.
local document = require("cosmid.document")
local endpoint = require("cosmid.cosmos.endpoint")
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local model = require("cosmid.rules.model")
local progress = require("cosmid.progress")
local sandbox = require("cosmid.rules.sandbox")
local schema = require("cosmid.schema")
local system = require("cosmid.native.system")
local tasks = require("cosmid.tasks")
local text = require("cosmid.text")

local fleet = {}

fleet.TENANTS_AT_ONCE = 16
fleet.AUTH_METHODS = { "cli", "secret", "workload", "managed-identity" }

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

local function check_data(place, value)
  schema.value(place, value, "table")
  local ok, problem = pcall(document.text, value)
  if not ok then
    schema.refuse(place, "it must be plain data (%s). Put functions in a rule file, and name it with `rules`", problem)
  end
end

local function check_variable(place, name)
  if type(name) ~= "string" or not name:find("^[%a_][%w_]*$") then
    schema.refuse(place, "give the name of an environment variable, never the connection string itself")
  end
end

local ENTRY = {
  name = "string",
  database = "string",
  connection_env = check_variable,
  endpoint = "string",
  auth = fleet.AUTH_METHODS,
  ca_file = "string",
  file = "string",
  container = "string",
  rules = "string",
  app = "string",
  params = check_data,
  overrides = check_data,
}

---@param path string
---@param params table
---@return cosmid.Entry[]
local function read_tenants(path, params)
  local entries, seen = sandbox.run(path, params, {}), {}
  schema.value(path, entries, schema.list_of("table"))
  for i, entry in ipairs(entries) do
    local place = ("%s: tenant %s"):format(path, type(entry.name) == "string" and entry.name or i)
    schema.record(place, entry, ENTRY, { "name" })
    if seen[entry.name] then
      schema.refuse(place, "two tenants have this name")
    elseif not entry.file == not entry.database then
      schema.refuse(place, "give either database or file")
    elseif entry.connection_env and entry.endpoint then
      schema.refuse(place, "give either connection_env or endpoint")
    end
    seen[entry.name] = true
    for _, name in ipairs({ "file", "rules", "ca_file" }) do
      entry[name] = entry[name] and files.join(files.folder(path), entry[name])
    end
  end
  return entries[1] and entries or failure.raise("%s lists no tenant", path)
end

---@generic T: { name: string }
---@param tenants T[]
---@param names? string[] none picks them all
---@return T[]
function fleet.pick(tenants, names)
  local by_name, picked = {}, {}
  for _, tenant in ipairs(tenants) do
    by_name[tenant.name] = tenant
  end
  for _, name in ipairs(names or {}) do
    if not by_name[name] then
      local nearest = text.nearest(name, text.sorted_keys(by_name))
      failure.raise(
        "--only: no tenant is named %q%s",
        name,
        nearest and nearest ~= "" and ('; did you mean "%s"?'):format(nearest) or ""
      )
    end
    picked[name] = true
  end
  local kept = {}
  for _, tenant in ipairs(tenants) do
    kept[#kept + 1] = (picked[tenant.name] or not next(picked)) and tenant or nil
  end
  return kept
end

---@param options cosmid.Options
---@return cosmid.Entry[]
function fleet.entries(options)
  local params = options.params or {}
  if (options.database and 1 or 0) + (options.file and 1 or 0) + (options.tenants and 1 or 0) ~= 1 then
    failure.raise("give one source: --database NAME, --file EXPORT or --tenants FILE")
  end
  local entries = options.tenants and read_tenants(options.tenants, params)
    or { { name = "", database = options.database, file = options.file } }
  for _, entry in ipairs(entries) do
    entry.rules, entry.container = entry.rules or options.rules, entry.container or options.container
    local own = entry.params or {}
    entry.params = {} -- a table that several tenants share stays as it is
    for _, given in ipairs({ own, params }) do
      for name, value in pairs(given) do
        entry.params[name] = value
      end
    end
    if entry.database then
      local address = entry.endpoint or not entry.connection_env and options.endpoint
      entry.endpoint = address and endpoint.parse(address, "the endpoint").url or nil
      entry.auth = entry.auth or not entry.connection_env and options.auth or nil
      entry.ca_file = entry.ca_file or options.ca_file
      entry.ca_file = entry.ca_file and failure.check(system.real_path(entry.ca_file))
    end
  end
  return fleet.pick(entries, options.only)
end

---@param entry cosmid.Entry
---@param sources cosmid.Sources
---@param reverse? boolean
---@return cosmid.Model
function fleet.model(entry, sources, reverse)
  local params = document.to_table(document.parse(document.text(entry.params))) -- a copy, which rules may change
  return model.load(
    entry.rules,
    { params = params, sources = sources, overrides = entry.overrides, app = entry.app, reverse = reverse }
  )
end

---How to reach a tenant's database. A later command may sign in differently from the plan.
---@param entry cosmid.Entry
---@param options cosmid.Options
---@return cosmid.DatabaseOptions
function fleet.connection(entry, options)
  local is_single = entry.name == ""
  return {
    database = entry.database,
    connection_env = entry.connection_env,
    endpoint = is_single and options.endpoint or entry.endpoint,
    auth = (is_single or entry.endpoint and not options.tenants) and options.auth or entry.auth,
    ca_file = not options.tenants and options.ca_file or entry.ca_file,
    priority = options.priority,
    timeout = options.timeout,
    max_ru = options.max_ru,
    shards = options.shard and options.shard.count,
  }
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

-- The account's regions, databases and containers.
local Budget = require("spec.simulator.budget")
local Ranges = require("spec.simulator.ranges")
local Store = require("spec.simulator.store")
local clock = require("spec.simulator.clock")
local json = require("spec.simulator.json")
local keys = require("spec.simulator.keys")
local refuse = require("spec.simulator.reply").refuse
local rid = require("spec.simulator.rid")

-- `regions` holds { name, databaseAccountEndpoint }, with the write region first.
local account = { regions = {}, databases = {}, by_rid = {} }

function account.add_write_region(endpoint)
  table.insert(account.regions, 1, { name = "Region " .. #account.regions + 1, databaseAccountEndpoint = endpoint })
end

function account.database(name)
  return account.databases[name] or refuse(404, "Resource Not Found: database " .. tostring(name))
end

function account.container(database, name)
  local owner = account.databases[database] or refuse(404, "Owner resource does not exist", 1003)
  return owner.containers[name] or refuse(404, "Resource Not Found: container " .. tostring(name))
end

local function new_resource(definition, siblings, parent, segment)
  local id = type(definition) == "table" and definition.id
  if type(id) ~= "string" or id == "" or utf8.len(id) > 255 or id:find("[/\\?#]") then
    refuse(400, "The resource name is not valid.")
  elseif siblings[id] then
    refuse(409, "Resource with specified id or name already exists.")
  end
  local resource = { id = id, rid = rid.new(parent and parent.rid), definition = definition }
  resource.self_link = (parent and parent.self_link or "") .. segment .. "/" .. resource.rid .. "/"
  definition._rid, definition._self, definition._ts = resource.rid, resource.self_link, clock.now()
  definition._etag = '"00000000-0000-0100-0000-000000000001"'
  return resource
end

-- `options` may hold throughput and autoscale.
function account.create_database(definition, options)
  local database = new_resource(definition, account.databases, nil, "dbs")
  database.containers, database.budget = {}, Budget.new(options.throughput, options.autoscale)
  account.databases[database.id], account.by_rid[database.rid] = database, database
  return database
end

local function parse_paths(holder)
  local paths = type(holder) == "table" and holder.paths
  if type(paths) ~= "table" or #paths == 0 then
    refuse(400, "A partition key or unique key needs a list of paths.")
  end
  local parsed = {}
  for i, path in ipairs(paths) do
    parsed[i] = keys.parse_path(tostring(path))
  end
  return parsed
end

local function define_partition_key(container, key)
  container.key_paths = parse_paths(key)
  key.kind = key.kind or "Hash"
  if #key.paths > (key.kind == "MultiHash" and 3 or 1) then
    refuse(400, "Too many partition key paths.")
  end
  container.system_key, container.max_key_bytes = key.systemKey, key.version == 2 and 2048 or 101
  local names = { "id", "ttl" }
  for _, path in ipairs(container.key_paths) do
    names[#names + 1], path.field = path[1], "." .. path[1]
  end
  container.scan = json.scanners(names)
end

-- `options` may hold ranges, throughput and autoscale.
function account.create_container(database, definition, options)
  local container = new_resource(definition, database.containers, database, "colls")
  define_partition_key(container, definition.partitionKey)
  for i, unique in ipairs(definition.uniqueKeyPolicy and definition.uniqueKeyPolicy.uniqueKeys or {}) do
    container.unique_keys = container.unique_keys or {}
    container.unique_keys[i] = parse_paths(unique)
  end
  definition.indexingPolicy = definition.indexingPolicy or {}
  definition.indexingPolicy.indexingMode = (definition.indexingPolicy.indexingMode or "consistent"):lower()
  definition.conflictResolutionPolicy = { mode = "LastWriterWins", conflictResolutionPath = "/_ts" }
  container.indexing, container.default_ttl = definition.indexingPolicy.indexingMode, tonumber(definition.defaultTtl)
  container.database, container.budget = database, Budget.new(options.throughput, options.autoscale)
  container.ranges, container.store = Ranges.new(options.ranges or 1), Store.new(container.rid, container.self_link)
  database.containers[container.id], account.by_rid[container.rid] = container, container
  return container
end

function account.delete_container(container)
  container.database.containers[container.id], account.by_rid[container.rid] = nil, nil
end

function account.delete_database(database)
  for _, container in pairs(database.containers) do
    account.delete_container(container)
  end
  account.databases[database.id], account.by_rid[database.rid] = nil, nil
end

return account

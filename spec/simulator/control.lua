-- The commands that tests post to /_sim/NAME. Each takes a JSON object, and may return a value.
local cjson = require("cjson")
local Ranges = require("spec.simulator.ranges")
local account = require("spec.simulator.account")
local clock = require("spec.simulator.clock")
local exchange = require("spec.simulator.exchange")
local faults = require("spec.simulator.faults")
local http = require("spec.simulator.http")
local json = require("spec.simulator.json")
local reply = require("spec.simulator.reply")
local settings = require("spec.simulator.settings")
local stats = require("spec.simulator.stats")
local writer = require("spec.simulator.writer")

local control, commands = {}, {}

local function container_of(arguments)
  return account.container(arguments.database, arguments.container)
end

function commands.info()
  local endpoint = account.regions[#account.regions].databaseAccountEndpoint
  return {
    endpoint = endpoint,
    account = settings.account,
    key = settings.key,
    read_only_key = settings.read_only_key,
    connection_string = ("AccountEndpoint=%s;AccountKey=%s;"):format(endpoint, settings.key),
    now = clock.now(),
  }
end

-- Lets the stale replica catch up.
function commands.settle()
  for _, resource in pairs(account.by_rid) do
    if resource.store then
      resource.store.settled_lsn = resource.store.lsn
    end
  end
end

function commands.configure(options)
  for name, value in pairs(options) do
    if settings[name] == nil then
      reply.refuse(400, "There is no option " .. name .. ".")
    end
    settings[name] = name == "stale_replica" and value == true and {} or value
  end
  if options.seed then
    math.randomseed(options.seed)
  end
  if options.stale_replica then
    commands.settle()
  end
  return commands.info()
end

function commands.database(options)
  return account.create_database({ id = options.database }, options).definition
end

local function each_as(list, wrap)
  local wrapped = {}
  for i, item in ipairs(list) do
    wrapped[i] = wrap(item)
  end
  return wrapped
end

local function unique_key(paths)
  return { paths = type(paths) == "string" and { paths } or paths }
end

local function encrypted_path(path)
  return { path = path, clientEncryptionKeyId = "key", encryptionType = "Deterministic" }
end

local function definition_of(options)
  local paths = options.partition_key or { options.system_key and "/_partitionKey" or "/__partitionKey" }
  local kind, version = paths[2] and "MultiHash" or "Hash", options.key_version or 2
  return {
    id = options.container,
    partitionKey = { paths = paths, kind = kind, version = version, systemKey = options.system_key },
    indexingPolicy = { indexingMode = options.indexing },
    defaultTtl = options.default_ttl,
    uniqueKeyPolicy = options.unique_keys and { uniqueKeys = each_as(options.unique_keys, unique_key) },
    clientEncryptionPolicy = options.encrypted_paths
      and { includedPaths = each_as(options.encrypted_paths, encrypted_path), policyFormatVersion = 2 },
  }
end

-- Creates a container, and its database if need be. One of the same name is replaced, and so gets a new _rid.
function commands.container(options)
  local database = account.databases[options.database] or account.create_database({ id = options.database }, {})
  if database.containers[options.container] then
    account.delete_container(database.containers[options.container])
  end
  return account.create_container(database, definition_of(options), options).definition
end

-- The documents that are stored already keep their deadlines, where the service would work them out again.
function commands.default_ttl(arguments)
  local container = container_of(arguments)
  container.default_ttl, container.definition.defaultTtl = arguments.seconds, arguments.seconds
end

function commands.load(arguments)
  local container = container_of(arguments)
  for _, text in ipairs(arguments.documents or {}) do
    writer.store(container, "create", text)
  end
  if arguments.path then
    local file <close> = io.open(arguments.path) or reply.refuse(400, "Cannot open " .. arguments.path)
    for line in file:lines() do
      if line:find("%S") then
        writer.store(container, "create", line)
      end
    end
  end
  container.store.settled_lsn = container.store.lsn
end

function commands.documents(arguments)
  local store, texts, now = container_of(arguments).store, {}, clock.now()
  for number = 1, store.last do
    local document = store:version(number, store.lsn, now)
    texts[#texts + 1] = document and (arguments.bare and document.head .. "}" or store:text(document))
  end
  return json.array(texts)
end

function commands.put(arguments)
  writer.store(container_of(arguments), "upsert", arguments.document)
end

function commands.delete(arguments)
  return writer.delete(container_of(arguments), arguments.partition_key, arguments.id)
end

function commands.swap(arguments)
  return writer.swap(container_of(arguments), arguments.before, arguments.document)
end

function commands.ranges(arguments)
  return each_as(container_of(arguments).ranges.live, function(range)
    return { id = range.id, min = Ranges.bound_text(range.min), max = Ranges.bound_text(range.max) }
  end)
end

function commands.split(arguments)
  container_of(arguments).ranges:split(arguments.range and tostring(arguments.range))
  return commands.ranges(arguments)
end

function commands.merge(arguments)
  container_of(arguments).ranges:merge(arguments.range and tostring(arguments.range))
  return commands.ranges(arguments)
end

function commands.change_write_region()
  return control.open_region()
end

commands.fault = faults.add
commands.release = exchange.release
commands.reset_stats = stats.reset

function commands.clear_faults()
  faults.rules = {}
end

function commands.stats()
  stats.totals.held = #exchange.held
  stats.totals.fired = each_as(faults.rules, function(rule)
    return rule.fired
  end)
  return stats.totals
end

function commands.requests()
  return json.array(stats.log)
end

-- cjson reads every number as a float. It is used here since it lets through text that is not UTF-8.
local function with_integers(value)
  if type(value) == "table" then
    for key, item in pairs(value) do
      value[key] = with_integers(item)
    end
  end
  return math.type(value) and math.tointeger(value) or value
end

function control.run(name, body)
  local command = commands[name] or reply.refuse(404, "There is no command " .. name .. ".")
  local ok, arguments = pcall(cjson.decode, body == "" and "{}" or body)
  if not ok or type(arguments) ~= "table" then
    reply.refuse(400, "A command takes a JSON object.")
  end
  local result = command(with_integers(arguments))
  return { status = 200, body = json.is_array(result) and #result == 0 and "[]" or json.encode(result) }
end

local function handle(request, connection)
  local command = request.target:match("^/_sim/(.*)")
  if command then
    connection:send(reply.catch(control.run, command, request.body))
  else
    exchange.handle(request, connection, control.open_region)
  end
end

-- Listens on a new port, which becomes the write region, and returns its endpoint.
function control.open_region()
  local endpoint = http.listen(handle)
  account.add_write_region(endpoint)
  return endpoint
end

return control

-- Databases and containers, for scripts.
local batch = require("cosmid.api.batch")
local database = require("cosmid.cosmos.database")
local document = require("cosmid.document")
local failure = require("cosmid.failure")
local feed = require("cosmid.cosmos.feed")
local fleet = require("cosmid.fleet")
local json = require("cosmid.native.json")
local partition = require("cosmid.partition")
local probe = require("cosmid.apply.probe")
local query = require("cosmid.api.query")
local schema = require("cosmid.schema")
local tasks = require("cosmid.tasks")

local api = {}

---@class cosmid.api.DatabaseOptions
---@field connection_env? string the variable that holds the connection string
---@field endpoint? string the account's address, to sign in with Entra ID
---@field auth? "cli"|"secret"|"workload"|"managed-identity"
---@field ca_file? string a certificate to trust
---@field max_ru? number request units a second for each container; by default half of its throughput
---@field priority? "low"|"high"
---@field timeout? number seconds for one request
---@field connection_mode? "direct"|"gateway" the app's; unless "direct", new ids must work in Gateway mode
---@field writers_stopped? boolean confirms that nothing else writes to a multi-write account

local OPTIONS = {
  connection_env = schema.variable_name,
  endpoint = "string",
  auth = fleet.AUTH_METHODS,
  ca_file = "string",
  max_ru = schema.positive,
  priority = { "low", "high" },
  timeout = schema.positive,
  connection_mode = { "direct", "gateway" },
  writers_stopped = "boolean",
}

---@class cosmid.api.Container
---@field name string
---@field private client cosmid.Container
---@field private options cosmid.api.DatabaseOptions
---@field private levels cosmid.Part[] the partition key, as paths into a list of its values
---@field private turn cosmid.Pool
---@field private is_proven? boolean whether its batches were shown to be atomic
local Container = {}
Container.__index = Container

function Container:__tostring()
  return "container " .. self.name
end

---@private
---@param value any one value, or a list with one for each level
---@return string
function Container:key_from(value)
  local is_list = document.is_array(value)
  local values = document.parse(document.text(is_list and value or { value }))
  local key = partition.key_of(values, self.levels, self.client.is_system_key)
  if value == nil or #values ~= #self.levels and key ~= "[]" or not partition.is_valid(key) then
    local names = {}
    for i, part in ipairs(self.client.partition_key) do
      names[i] = part.name
    end
    failure.raise("container %s needs a partition key value for: %s", self.name, table.concat(names, ", "))
  end
  return key
end

---Makes a read of one partition see this script's own writes.
---@private
---@return string?
function Container:session_header()
  local tokens = self.client.session:text()
  return tokens ~= "" and "x-ms-session-token: " .. tokens or nil
end

---The list of a document's partition key values.
---@param doc cosmid.Document
---@return cosmid.Document
function Container:partition_key(doc)
  return document.parse(batch.key_of(self.client, document.parse(document.text(doc))))
end

---Iterates over a query's results, in no order.
---@param sql? string without it, every document is read
---@param parameters? table<string, any> by name, with or without the `@`
---@param options? { partition_key: any, unmerged: boolean? }
---@return fun(): any
function Container:query(sql, parameters, options)
  options = options or {}
  schema.value("query", sql, "string|nil")
  schema.value("query: parameters", parameters, "table|nil")
  schema.record("query: options", options, { partition_key = function() end, unmerged = "boolean" })
  local request = { text = sql, parameters = {} }
  for name, value in pairs(parameters or {}) do
    schema.value("query: the name of a parameter", name, "string")
    local marked = name:gsub("^@?", "@")
    if not (sql or ""):find(marked, 1, true) then -- such as a partition_key, which would then limit nothing
      schema.refuse("query", "the SQL has no parameter %s. Options go in the third argument", marked)
    end
    request.parameters[marked] = value
  end
  if options.partition_key ~= nil then
    request.key, request.session_header = self:key_from(options.partition_key), self:session_header()
  end
  return query.results(self.client, request, options.unmerged)
end

---Reads one document, whatever its id holds.
---@param partition_key any one value, or a list with one for each level
---@param id string
---@return cosmid.Document?
function Container:read(partition_key, id)
  local key = self:key_from(partition_key)
  if type(id) ~= "string" then
    schema.refuse("read", "expected a partition key and an id, which is a string")
  end
  local request = { key = key, session_header = self:session_header() }
  if self.client.is_indexed then -- otherwise a filter could miss it, so the whole partition is read
    request.text, request.parameters = "SELECT * FROM c WHERE c.id = @id", { ["@id"] = id }
  end
  for doc in feed.documents(self.client, request) do
    if json.get(doc, "id") == id then
      return doc
    end
  end
  return nil
end

---@private
function Container:require_safe_to_write()
  if self.client.account.is_multi_write and not self.options.writers_stopped then
    failure.raise(
      "this account takes writes in several regions, and checks etags in only one. Stop the other writers, and open "
        .. "the database with writers_stopped = true"
    )
  end
  local _ <close> = self.turn:borrow(1)
  if not self.is_proven then
    probe.require_atomic(self.client, "")
    self.is_proven = true
  end
end

---Carries out all of the operations, or raises an error.
---@param operations cosmid.api.Operation[] in one partition
---@return true
function Container:batch(operations)
  local key, texts = batch.prepare(self.client, operations, self.options.connection_mode == "direct")
  self:require_safe_to_write()
  batch.send(self.client, key, texts)
  return true
end

---@class cosmid.api.Database
---@field name string
---@field private client cosmid.Database
---@field private options cosmid.api.DatabaseOptions
---@field private opened table<string, cosmid.api.Container>
local Database = {}
Database.__index = Database

function Database:__tostring()
  return "database " .. self.name
end

---@return string[] names
function Database:containers()
  local names = self.client:container_names()
  return document.array(failure.check(names, "the identity may not list the containers of " .. self.name))
end

---One name gives one object, so that all its users share a budget of request units.
---@param name string
---@return cosmid.api.Container
function Database:container(name)
  schema.value("container", name, "string")
  if not self.opened[name] then
    local client, levels = self.client:container(name), {}
    for level in ipairs(client.partition_key) do
      levels[level] = { path = { level } }
    end
    local container = { name = name, client = client, options = self.options, levels = levels, turn = tasks.pool(1) }
    self.opened[name] = self.opened[name] or setmetatable(container, Container)
  end
  return self.opened[name]
end

---@param name string
---@param options cosmid.api.DatabaseOptions
---@return cosmid.api.Database
function api.open(name, options)
  schema.value("database", name, "string")
  schema.record("database: options", options, OPTIONS)
  local connection = document.to_table(options)
  connection.database = name
  local client = database.open(connection)
  return setmetatable({ name = name, client = client, options = options, opened = {} }, Database)
end

return api

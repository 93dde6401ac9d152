-- Reads and checks the file that `--tenants` names.
local document = require("cosmid.document")
local endpoint = require("cosmid.cosmos.endpoint")
local entra = require("cosmid.cosmos.entra")
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local sandbox = require("cosmid.rules.sandbox")
local schema = require("cosmid.schema")

local tenants_file = {}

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

local function check_endpoint(place, url)
  schema.value(place, url, "string")
  endpoint.parse(url, place)
end

local ENTRY = {
  name = "string",
  database = "string",
  connection_env = check_variable,
  endpoint = check_endpoint,
  auth = entra.METHODS,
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
function tenants_file.read(path, params)
  local entries, seen = sandbox.run(path, params, {}), {}
  if type(entries) == "table" and next(entries) == nil then
    failure.raise("%s lists no tenant", path)
  end
  schema.value(path, entries, schema.list_of("table"))
  for i, entry in ipairs(entries) do
    local place = ("%s: tenant %s"):format(path, type(entry.name) == "string" and entry.name or i)
    schema.record(place, entry, ENTRY, { "name" })
    if seen[entry.name] then
      schema.refuse(place, "two tenants have this name")
    elseif (entry.file == nil) == (entry.database == nil) then
      schema.refuse(place, "give either database or file")
    elseif entry.connection_env and entry.endpoint then
      schema.refuse(place, "give either connection_env or endpoint")
    end
    seen[entry.name] = true
    for _, name in ipairs({ "file", "rules", "ca_file" }) do
      entry[name] = entry[name] and files.join(files.folder(path), entry[name])
    end
  end
  return entries
end

return tenants_file

-- Works out where an account is and how to sign in to it. Nothing is contacted yet.
local endpoint = require("cosmid.cosmos.endpoint")
local entra = require("cosmid.cosmos.entra")
local failure = require("cosmid.failure")
local master_key = require("cosmid.cosmos.master_key")

local access = {}

---@class cosmid.Connection
---@field connection_env? string the variable that holds one; COSMOS_CONNECTION_STRING by default
---@field endpoint? string
---@field auth? string an Entra ID method
---@field ca_file? string
---@field priority? "low"|"high"
---@field timeout? number seconds for one request

---@class cosmid.Access
---@field home cosmid.Endpoint
---@field credential cosmid.Credential
---@field identity string the same for two that sign in alike; it may hold the key

---@param text string
---@return string
local function unquote(text)
  text = text:match("^%s*(.-)%s*$")
  return text:match('^"(.*)"$') or text:match("^'(.*)'$") or text
end

---Splits a connection string as .NET does: names ignore case, and values may be quoted.
---A file of variables may have left a byte-order mark before the whole, or quotes around it.
---@param text string
---@return table<string, string> by name, in lower case
local function split(text)
  local settings = {}
  for name, value in unquote((text:gsub("^\u{FEFF}", ""))):gmatch("([^;=]+)=([^;]*)") do
    settings[unquote(name):lower()] = unquote(value)
  end
  return settings
end

---@param options cosmid.Connection
---@return table<string, string> settings
---@return string origin for messages, which never quote the string itself
local function read_connection_string(options)
  local origin = options.connection_env or "COSMOS_CONNECTION_STRING"
  local text = os.getenv(origin) or ""
  if text == "" then
    failure.raise("%s is not set. Put the account's connection string in it, or use --endpoint with --auth", origin)
  end
  local settings = split(text)
  if not settings.accountendpoint then
    local form = "AccountEndpoint=https://NAME.documents.azure.com/;AccountKey=KEY;"
    failure.raise("%s has no AccountEndpoint. That of a Cosmos DB for NoSQL account reads %s", origin, form)
  end
  return settings, origin
end

---@param home cosmid.Endpoint
---@param method? string
---@return cosmid.Access
local function with_token(home, method)
  if not method then
    failure.raise("an endpoint needs --auth: %s", table.concat(entra.METHODS, ", "))
  end
  ---@cast method string
  local credential = entra.credential(method, home.host)
  return { home = home, credential = credential, identity = home.url .. " " .. method }
end

---@param options cosmid.Connection
---@return cosmid.Access
function access.resolve(options)
  if options.endpoint then
    return with_token(endpoint.parse(options.endpoint, "the endpoint"), options.auth)
  end
  local settings, origin = read_connection_string(options)
  local home, key = endpoint.parse(settings.accountendpoint, "AccountEndpoint in " .. origin), settings.accountkey
  if options.auth then
    return with_token(home, options.auth)
  elseif not key then
    failure.raise("%s has no AccountKey. Quote it in the shell, where ; ends a command, or use --auth", origin)
  end
  local credential = master_key.credential(key)
  if not credential then
    failure.raise("AccountKey in %s is not base64. Copy the whole key, with the == at its end", origin)
  end
  return { home = home, credential = credential, identity = home.url .. " " .. key }
end

return access

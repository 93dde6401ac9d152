-- Microsoft Entra ID tokens. Only the method that the user chose is ever tried.
local cjson = require("cjson")
local endpoint = require("cosmid.cosmos.endpoint")
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local http = require("cosmid.native.http")
local tasks = require("cosmid.tasks")
local text = require("cosmid.text")

local entra = {}

entra.METHODS = { "cli", "secret", "workload", "managed-identity" }

local ATTEMPTS, TIMEOUT_MS, RETRY_SECONDS = 5, 20000, 30
local ASSUMED_LIFETIME = 300 -- what Azure CLI promises, which before 2.54 gives no expires_on
local REMEMBER_FAILURE = 2 -- seconds, so that the requests that wait for a token do not each ask in turn
local SHARED_RESOURCE = "https://cosmos.azure.com"

---@param name string
---@return string?
local function setting(name)
  local value = (os.getenv(name) or ""):match("^%s*([^\r\n]*)") -- a file of variables may have CRLF line ends
  return value ~= "" and value or nil
end

---@param name string
---@return string
local function required(name)
  return setting(name) or failure.raise("this --auth method needs the environment variable %s", name)
end

---@param fields table<string, string>
---@return string
local function form(fields)
  local pairs_text = {}
  for i, name in ipairs(text.sorted_keys(fields)) do
    pairs_text[i] = name .. "=" .. http.escape(fields[name])
  end
  return table.concat(pairs_text, "&")
end

---@param body string
---@return table
local function decode(body)
  local ok, reply = pcall(cjson.decode, body)
  return ok and type(reply) == "table" and reply or {}
end

---@param reply cosmid.Reply
---@return boolean
local function may_pass(reply)
  if reply.status == 0 then
    return not reply.is_untrusted
  end
  return reply.status == 429 or reply.status >= 500
end

---@param reply cosmid.Reply
---@param secret? string kept out of the message, should the server echo it
---@return string
local function describe(reply, secret)
  if reply.status == 0 then
    return reply.body
  end
  local answer = decode(reply.body)
  local cause = tostring(answer.error_description or answer.message or "HTTP " .. reply.status)
  for _, spelling in ipairs(secret and { secret, http.escape(secret) } or {}) do
    local pattern = spelling:gsub("%p", "%%%0")
    cause = cause:gsub(pattern, "(hidden)")
  end
  return cause
end

---@param request cosmid.native.Request
---@param secret? string
---@return table
local function fetch(request, secret)
  local reply = tasks.request(request)
  for attempt = 1, ATTEMPTS - 1 do
    if not may_pass(reply) then
      break
    end
    tasks.back_off(attempt)
    reply = tasks.request(request)
  end
  if reply.status ~= 200 then
    return { error = describe(reply, secret) }
  end
  return decode(reply.body)
end

---@param resource string
---@param fields table<string, string> the proof of identity
---@param secret string
---@return table
local function client_credentials(resource, fields, secret)
  local authority = setting("AZURE_AUTHORITY_HOST") or "https://login.microsoftonline.com"
  local host = endpoint.parse(authority:find("://") and authority or "https://" .. authority, "AZURE_AUTHORITY_HOST")
  fields.grant_type, fields.scope = "client_credentials", resource .. "/.default"
  fields.client_id = required("AZURE_CLIENT_ID")
  return fetch({
    method = "POST",
    url = ("%s/%s/oauth2/v2.0/token"):format(host.url, http.escape(required("AZURE_TENANT_ID"))),
    headers = { "content-type: application/x-www-form-urlencoded" },
    body = form(fields),
    bypass_proxy = host.is_loopback,
    timeout_ms = TIMEOUT_MS,
  }, secret)
end

---Each returns the identity service's reply, or a table with an `error`.
---@type table<string, fun(resource: string): table>
local methods = {}

function methods.cli(resource)
  local command = "az account get-access-token --only-show-errors -o json --scope %s 2>&1 </dev/null"
  local pipe = failure.check(io.popen(command:format(text.shell_word(resource .. "/.default"))))
  local output = pipe:read("a")
  if not pipe:close() then
    return { error = "az failed (is it installed, and have you run az login?): " .. output }
  end
  return decode(output:match("%b{}") or "")
end

function methods.secret(resource)
  local secret = required("AZURE_CLIENT_SECRET")
  return client_credentials(resource, { client_secret = secret }, secret)
end

function methods.workload(resource)
  local path = required("AZURE_FEDERATED_TOKEN_FILE")
  local assertion = files.read(path):match("[!-~]+") -- read each time, as it rotates
  if not assertion then
    return { error = path .. " is empty" }
  end
  local type = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
  return client_credentials(resource, { client_assertion_type = type, client_assertion = assertion }, assertion)
end

methods["managed-identity"] = function(resource)
  local url, header, secret = setting("IDENTITY_ENDPOINT"), "Metadata: true", nil
  if url then -- App Service, Functions and Container Apps
    secret = required("IDENTITY_HEADER")
    header = "x-identity-header: " .. secret
  else
    local machine = setting("AZURE_POD_IDENTITY_AUTHORITY_HOST") or "http://169.254.169.254"
    url = machine:gsub("/$", "") .. "/metadata/identity/oauth2/token"
  end
  local fields = { ["api-version"] = "2019-08-01", resource = resource }
  fields.client_id = setting("AZURE_CLIENT_ID")
  url = url .. "?" .. form(fields)
  return fetch(
    { method = "GET", url = url, headers = { header }, bypass_proxy = true, timeout_ms = TIMEOUT_MS },
    secret
  )
end

---A cached token's `expires_in` may count from when it was made, so `expires_on` comes first.
---@param reply table
---@return number seconds
local function lifetime(reply)
  local expires_on = tonumber(reply.expires_on)
  local seconds = expires_on and expires_on - os.time() or tonumber(reply.expires_in)
  if not seconds or seconds <= 0 then -- a token that is new and yet expired means that our clock is wrong
    return ASSUMED_LIFETIME
  end
  return seconds
end

---@param method string one of entra.METHODS
---@param host string the account's
---@return cosmid.Credential
function entra.credential(method, host)
  local resource, turn = "https://" .. host, tasks.pool(1)
  local header, problem, renew_at, expires_at = nil, nil, 0, 0

  local function ask()
    local reply = methods[method](resource)
    if tostring(reply.error):find("AADSTS500011") and resource ~= SHARED_RESOURCE then
      resource = SHARED_RESOURCE -- this tenant does not know the account's own address as a resource
      return methods[method](resource)
    end
    return reply
  end

  local function renew()
    local reply = ask()
    local token, now = reply.access_token or reply.accessToken, os.time()
    if type(token) == "string" then
      header, expires_at = http.escape("type=aad&ver=1.0&sig=" .. token), now + lifetime(reply)
      renew_at = (now + expires_at) / 2
    elseif header and now < expires_at then
      renew_at = math.min(now + RETRY_SECONDS, expires_at)
    else
      header, renew_at = nil, now + REMEMBER_FAILURE
      problem = tostring(reply.error or "the reply holds none"):match("[^\r\n]*")
    end
  end

  local credential = { is_token = true }

  function credential.authorize()
    if os.time() >= renew_at then
      local _ <close> = turn:borrow(1)
      if os.time() >= renew_at then
        renew()
      end
    end
    return header or failure.raise("--auth %s got no token: %s", method, problem)
  end

  function credential.renew(rejected)
    if header == rejected then
      header, renew_at = nil, 0
    end
  end

  return credential
end

return entra

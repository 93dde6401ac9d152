-- Microsoft Entra ID tokens. Only the method that the user chose is ever tried.
local cjson = require("cjson")
local endpoint = require("cosmid.cosmos.endpoint")
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local http = require("cosmid.native.http")
local tasks = require("cosmid.tasks")
local text = require("cosmid.text")

local entra = {}

local ATTEMPTS, TIMEOUT_MS, RETRY_SECONDS = 5, 20000, 30
local SHARED_RESOURCE = "https://cosmos.azure.com"

---@param name string
---@return string?
local function setting(name)
  local value = os.getenv(name)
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

---@param request cosmid.native.Request
---@param secret? string kept out of the message, should the server echo it
---@return table
local function fetch(request, secret)
  request.timeout_ms = TIMEOUT_MS
  local reply
  for attempt = 1, ATTEMPTS do
    reply = tasks.request(request)
    if reply.status == 200 then
      return decode(reply.body)
    elseif
      attempt == ATTEMPTS
      or reply.is_untrusted
      or not (reply.status == 0 or reply.status == 429 or reply.status >= 500)
    then
      break
    end
    tasks.back_off(attempt)
  end
  local answer = decode(reply.body)
  local cause = reply.status == 0 and reply.body or tostring(answer.error_description or answer.message or reply.status)
  for _, spelling in ipairs(secret and { secret, http.escape(secret) } or {}) do
    cause = cause:gsub(spelling:gsub("%p", "%%%0"), "(hidden)")
  end
  return { error = cause:match("[^\r\n]*") }
end

---@param resource string
---@param fields table<string, string> the proof of identity
---@param secret string
---@return table
local function client_credentials(resource, fields, secret)
  local authority = setting("AZURE_AUTHORITY_HOST") or "https://login.microsoftonline.com"
  local host = endpoint.parse(authority:find("://") and authority or "https://" .. authority, "AZURE_AUTHORITY_HOST")
  fields.grant_type, fields.client_id, fields.scope =
    "client_credentials", required("AZURE_CLIENT_ID"), resource .. "/.default"
  return fetch({
    method = "POST",
    url = ("%s/%s/oauth2/v2.0/token"):format(host.url, http.escape(required("AZURE_TENANT_ID"))),
    headers = { "content-type: application/x-www-form-urlencoded" },
    body = form(fields),
    bypass_proxy = host.is_loopback,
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
    return { error = "az failed (is it installed, and have you run az login?): " .. output:match("[^\r\n]*") }
  end
  return decode(output:match("%b{}") or "")
end

function methods.secret(resource)
  local secret = required("AZURE_CLIENT_SECRET")
  return client_credentials(resource, { client_secret = secret }, secret)
end

function methods.workload(resource)
  local assertion = files.read(required("AZURE_FEDERATED_TOKEN_FILE")):match("%S*") -- read each time, as it rotates
  local type = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
  return client_credentials(resource, { client_assertion_type = type, client_assertion = assertion }, assertion)
end

methods["managed-identity"] = function(resource)
  local query = "?"
    .. form({ ["api-version"] = "2019-08-01", resource = resource, client_id = setting("AZURE_CLIENT_ID") })
  local app_service = setting("IDENTITY_ENDPOINT")
  local secret = app_service and required("IDENTITY_HEADER")
  local machine = (setting("AZURE_POD_IDENTITY_AUTHORITY_HOST") or "http://169.254.169.254"):gsub("/$", "")
  return fetch({
    method = "GET",
    url = (app_service or machine .. "/metadata/identity/oauth2/token") .. query,
    headers = { secret and "x-identity-header: " .. secret or "Metadata: true" },
    bypass_proxy = true,
  }, secret)
end

---@param method string cli, secret, workload or managed-identity
---@param host string the account's
---@return cosmid.Credential
function entra.credential(method, host)
  local resource, turn = "https://" .. host, tasks.pool(1)
  local header, renew_at, expires_at = nil, 0, 0

  local function renew()
    local reply = methods[method](resource)
    if tostring(reply.error):find("AADSTS500011") and resource ~= SHARED_RESOURCE then
      resource = SHARED_RESOURCE -- this tenant does not know the account's own address as a resource
      return renew()
    end
    local token, now = reply.access_token or reply.accessToken, os.time()
    if type(token) == "string" then
      -- Azure CLI before 2.54 gives no expires_on, and promises five minutes.
      expires_at = now + (tonumber(reply.expires_in) or (tonumber(reply.expires_on) or now + 300) - now)
      header, renew_at = http.escape("type=aad&ver=1.0&sig=" .. token), (now + expires_at) / 2
    elseif header and now < expires_at then
      renew_at = math.min(now + RETRY_SECONDS, expires_at)
    else
      failure.raise("--auth %s got no token: %s", method, reply.error or "the reply holds none")
    end
  end

  return {
    is_token = true,
    authorize = function()
      if not header or os.time() >= renew_at then
        local _ <close> = turn:borrow(1)
        if not header or os.time() >= renew_at then
          renew()
        end
      end
      return header
    end,
    renew = function(rejected)
      header = header ~= rejected and header or nil
    end,
  }
end

return entra

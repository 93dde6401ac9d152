-- Master keys and Entra ID tokens.
local hmac = require("openssl.hmac")
local base64 = require("spec.simulator.base64")
local clock = require("spec.simulator.clock")
local memo = require("spec.simulator.memo")
local refuse = require("spec.simulator.reply").refuse
local route = require("spec.simulator.route")
local settings = require("spec.simulator.settings")

local auth = {}

-- A signature lives 15 minutes, but the service has refused clocks that were under 7 minutes fast.
local MAX_AGE, MAX_LEAD = 15 * 60, 5 * 60

local parse_date = memo(clock.parse, 1000)

local parse_header = memo(function(header)
  local scheme, secret = route.unescape(header):match("^type=(%a+)&ver=1%.0&sig=(.+)$")
  return { scheme = scheme, secret = secret, encoded = not header:find("[=&]") }
end, 10000)

local function sign(key, text)
  return base64.encode(hmac.new(base64.decode(key), "sha256"):final(text))
end

-- The key that made this signature. A client repeats one signature for a whole second, so the answer is kept.
local function signing_key(credential, text)
  if credential.text == text and (credential.key == settings.key or credential.key == settings.read_only_key) then
    return credential.key
  end
  for _, key in ipairs({ settings.key, settings.read_only_key }) do
    if credential.encoded and sign(key, text) == credential.secret then
      credential.text, credential.key = text, key
      return key
    end
  end
end

local function check_date(date)
  local time = parse_date(date) or refuse(401, "The x-ms-date header is missing or is not in RFC 1123 format.")
  local age = clock.now() - time
  if age > MAX_AGE or -age > MAX_LEAD then
    local message = "The authorization token is not valid at the current time. Please create another token and retry"
    refuse(403, ("%s (token start time: %s, current server time: %s)."):format(message, date, clock.date()))
  end
end

local function check_key(request, credential)
  if settings.keys_disabled then
    refuse(401, "Local Authorization is disabled. Use an AAD token to authorize all requests.", 5202)
  end
  local date = request.headers["x-ms-date"] or ""
  local text = request.method:lower() .. "\n" .. request.type .. "\n" .. request.link .. "\n" .. date:lower() .. "\n\n"
  local key = signing_key(credential, text)
  if not key or (request.writes and key ~= settings.key) then
    local message = "The input authorization token can't serve the request. The wrong key is being used or the expected"
    refuse(
      401,
      message .. " payload is not built as per the protocol. Server used this payload to sign: '" .. text .. "'"
    )
  end
  check_date(date)
end

local function check_token(request, credential)
  local token = settings.tokens and settings.tokens[credential.secret]
  if not token then
    refuse(401, "The provided AAD token is not valid.")
  elseif token.expires and token.expires <= clock.now() then
    refuse(401, "The provided AAD token has expired.", 5006)
  elseif request.kind == "offers" or request.kind == "manage" then
    refuse(403, "The given request cannot be authorized by AAD token in data plane.", 5300)
  elseif token.role ~= "contributor" and (token.role ~= "reader" or request.writes) then
    local substatus = request.type ~= "docs" and 5301 or request.by_rid and 5303 or 5302
    refuse(403, "Request is blocked because the principal does not have required RBAC permissions.", substatus)
  end
end

function auth.check(request)
  local credential = parse_header(request.headers.authorization or "")
  if credential.scheme == "master" then
    check_key(request, credential)
  elseif credential.scheme == "aad" then
    check_token(request, credential)
  else
    refuse(401, "Required Header authorization is missing or malformed.")
  end
end

return auth

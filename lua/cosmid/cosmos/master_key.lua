-- Signs requests with an account key.
local crypto = require("cosmid.native.crypto")
local http = require("cosmid.native.http")

local master_key = {}

---Gives the authorization header's value for each request.
---@class cosmid.Credential
---@field is_token boolean
---@field authorize fun(method: string, type: string, link: string, date: string): string
---@field renew? fun(rejected: string) drops a token that the service refused

---@param base64 string
---@return cosmid.Credential? credential nothing if the key is not base64
function master_key.credential(base64)
  local key = crypto.from_base64(base64)
  if not key then
    return nil
  end
  -- A signature covers neither the body nor the partition, so a second's batches share one.
  local signed_date, signatures = nil, {}
  local function authorize(method, type, link, date)
    if date ~= signed_date then
      signed_date, signatures = date, {}
    end
    local subject = method .. "\n" .. type .. "\n" .. link
    if not signatures[subject] then
      local text = ("%s\n%s\n%s\n%s\n\n"):format(method:lower(), type, link, date:lower())
      signatures[subject] = http.escape("type=master&ver=1.0&sig=" .. crypto.to_base64(crypto.hmac_sha256(key, text)))
    end
    return signatures[subject]
  end
  return { is_token = false, authorize = authorize }
end

return master_key

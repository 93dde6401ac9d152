-- Where requests may go. Credentials travel over TLS, or else stay on this machine.
local failure = require("cosmid.failure")
local http = require("cosmid.native.http")

local endpoint = {}

---@class cosmid.Endpoint
---@field url string scheme, host and port, and nothing that could be a secret
---@field host string
---@field is_loopback boolean

---@param url string
---@param what string for messages, which never quote the URL: it may be a pasted connection string
---@return cosmid.Endpoint
function endpoint.parse(url, what)
  local scheme, host = http.url_part(url, "scheme"), http.url_part(url, "host"):lower()
  if host == "" or url:find(";", 1, true) or (scheme ~= "https" and scheme ~= "http") then
    failure.raise("%s must be a URL such as https://NAME.documents.azure.com/", what)
  end
  local is_loopback = host == "localhost" or host == "[::1]" or host:find("^127%.%d+%.%d+%.%d+$") ~= nil
  if scheme == "http" and not is_loopback then
    failure.raise("%s must use https: plain HTTP is for loopback addresses only, and %s is not one", what, host)
  end
  local port = http.url_part(url, "port"):gsub("^.", ":%0")
  return { url = scheme .. "://" .. host .. port, host = host, is_loopback = is_loopback }
end

return endpoint

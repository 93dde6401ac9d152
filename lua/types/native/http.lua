---@meta cosmid.native.http
-- Starts requests and collects replies, on one curl multi handle. cosmid.tasks turns that into blocking calls.

---@class cosmid.native.http
local http = {}

---@class cosmid.native.Request
---@field method string
---@field url string
---@field headers string[] at most 32, each "name: value"
---@field body? string borrowed: keep it alive until the reply is taken
---@field ca_file? string without it, the system's certificates
---@field bypass_proxy? boolean
---@field timeout_ms integer

---@class cosmid.native.HttpClient
local HttpClient = {}

---@param tag integer comes back with the reply
---@param request cosmid.native.Request
function HttpClient:start(tag, request) end

---Moves the requests along, waiting at most this long for one to end.
---@param timeout_ms integer
function HttpClient:wait(timeout_ms) end

---Takes one finished request, if there is one.
---@return integer? tag
---@return cosmid.Reply reply
function HttpClient:take() end

---@return cosmid.native.HttpClient
function http.open() end

---@param headers string a reply's
---@param name string in lower case
---@return string?
function http.header(headers, name) end

---Percent-encodes a text for a URL.
---@param text string
---@return string
function http.escape(text) end

---A part of a URL as curl reads it, or "" if it has none or cannot be parsed.
---@param url string
---@param part "scheme"|"host"|"port"
---@return string
function http.url_part(url, part) end

---@param text string
---@return integer? seconds since 1970
function http.parse_date(text) end

return http

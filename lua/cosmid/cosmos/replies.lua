-- What the gateway's replies mean.
local cjson = require("cjson")
local failure = require("cosmid.failure")
local http = require("cosmid.native.http")
local text = require("cosmid.text")

local replies = {}

---@class cosmid.Reply
---@field status integer 0 if no whole reply came
---@field headers string
---@field body string or, with status 0, what went wrong
---@field is_untrusted? boolean the server's certificate was not accepted

local MAX_SKEW = 240
local READER, CONTRIBUTOR = "Cosmos DB Built-in Data Reader", "Cosmos DB Built-in Data Contributor"

---@param reply cosmid.Reply
---@return integer
function replies.substatus(reply)
  return math.tointeger(tonumber(http.header(reply.headers, "x-ms-substatus"))) or 0
end

---Whether a write that got this status may have been applied all the same.
---@param status integer
---@return boolean
function replies.is_uncertain(status)
  return status == 0 or status == 408 or status >= 500
end

---How far the server's clock is ahead of ours.
---@param reply cosmid.Reply
---@return integer seconds
function replies.clock_offset(reply)
  return (http.parse_date(http.header(reply.headers, "date") or "") or os.time()) - os.time()
end

---Decodes a control message. Never use this on a document: cjson changes numbers and empty arrays.
---@param reply cosmid.Reply
---@return table
function replies.decode(reply)
  local ok, value = pcall(cjson.decode, reply.body)
  return ok and type(value) == "table" and value
    or failure.raise("the server's reply is not the JSON that Cosmos DB sends")
end

---@param reply cosmid.Reply
---@return string
local function server_message(reply)
  local ok, body = pcall(cjson.decode, reply.body)
  local message = ok
    and type(body) == "table"
    and type(body.message) == "string"
    and utf8.len(body.message)
    and body.message
  return message and text.shorten(message:match("[^\r\n]*"):gsub("sig[=%%]%S*", "sig=(hidden)"), 300) or ""
end

---@param substatus integer
---@param is_token boolean
---@param is_write? boolean
---@return string
local function explain_401(substatus, is_token, is_write)
  if is_token then
    return "the account does not accept the token. Check that it is for the account's Entra tenant and has not been "
      .. "revoked; the identity needs the role "
      .. (is_write and CONTRIBUTOR or READER)
  elseif substatus == 5202 then
    return "the account has keys disabled. Use --endpoint with --auth, and the role "
      .. (is_write and CONTRIBUTOR or READER)
  elseif is_write then
    return "the key cannot write. It is probably a read-only key: use a read-write one"
  end
  return "the account does not accept the key. It may be wrong or rotated, or keys may be disabled (then use --auth)"
end

---@param reply cosmid.Reply
---@param is_token boolean
---@param is_write? boolean
---@return string
local function explain_403(reply, is_token, is_write)
  local substatus, offset, message = replies.substatus(reply), replies.clock_offset(reply), server_message(reply)
  if substatus == 1014 then
    return "the logical partition is full"
  elseif substatus == 3 or substatus == 1008 then
    return "this region does not take the request, and the account names no other that cosmid can use"
  elseif not is_token and substatus == 0 and (math.abs(offset) > MAX_SKEW or message:lower():find("server time")) then
    local amount = math.abs(offset) > MAX_SKEW and (" by about %s"):format(text.duration(math.abs(offset))) or ""
    return ("clock skew: this machine's clock differs from the server's%s. Set the clock"):format(amount)
  elseif is_token and substatus >= 5300 then
    return ("the identity lacks a data-plane role. Assign it %s on the account"):format(
      is_write and CONTRIBUTOR or READER
    )
  end
  local role = is_token and ", or the identity lacks the role " .. (is_write and CONTRIBUTOR or READER) or ""
  return ("access is forbidden. The account's firewall may not admit this machine%s. %s"):format(role, message)
end

---Says why a request failed, and what to do. It quotes no credential.
---@param reply cosmid.Reply
---@param is_token boolean
---@param is_write? boolean
---@return string
function replies.explain(reply, is_token, is_write)
  local status, substatus = reply.status, replies.substatus(reply)
  if reply.is_untrusted then
    return ("its TLS certificate is not trusted (%s). For an emulator, give its certificate with --ca-file"):format(
      reply.body
    )
  elseif status == 0 then
    return "cannot reach it: " .. reply.body
  end
  local cause = status == 401 and explain_401(substatus, is_token, is_write)
    or status == 403 and explain_403(reply, is_token, is_write)
    or status == 429 and "it stays throttled. Raise its throughput, or try later"
    or server_message(reply)
  return ("HTTP %d%s%s"):format(status, substatus > 0 and "/" .. substatus or "", cause ~= "" and ": " .. cause or "")
end

return replies

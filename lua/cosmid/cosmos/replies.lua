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

---Whether one operation of a batch was refused for now only.
---@param status? integer
---@return boolean
function replies.is_busy(status)
  return status == 410 or status == 429 or status == 449
end

---Whether a write that got this status may have been applied all the same.
---@param status integer
---@return boolean
function replies.is_uncertain(status)
  return status == 0 or status == 408 or status >= 500
end

---Whether the request belongs in the write region: this one takes no writes, was removed, or lags behind.
---@param reply cosmid.Reply
---@return boolean
function replies.is_misplaced(reply)
  local substatus = replies.substatus(reply)
  if reply.status == 403 then
    return substatus == 3 or substatus == 1008
  end
  return reply.status == 404 and substatus == 1002
end

---Whether the range that was addressed has been split or merged.
---@param reply cosmid.Reply
---@return boolean
function replies.is_range_gone(reply)
  return reply.status == 410 and replies.substatus(reply) == 1002
end

---@param reply cosmid.Reply
---@return boolean
function replies.is_token_expired(reply)
  return reply.status == 401 and replies.substatus(reply) == 5006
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
  if not ok or type(value) ~= "table" then
    failure.raise("the server's reply is not the JSON that Cosmos DB sends")
  end
  return value
end

---@param value any from `decode`, where null is truthy
---@return table
function replies.or_empty(value)
  return type(value) == "table" and value or {}
end

---@param reply cosmid.Reply
---@return string
local function server_message(reply)
  local ok, body = pcall(replies.decode, reply)
  if not ok or type(body.message) ~= "string" or not utf8.len(body.message) then
    return ""
  end
  local line = body.message:match("[^\r\n]*"):gsub("sig[=%%]%S*", "sig=(hidden)")
  return text.shorten(line, 300)
end

---@param reply cosmid.Reply
---@param is_token boolean
---@param role string the one that the request needs
---@return string
local function explain_401(reply, is_token, role)
  if is_token then
    return "the account does not accept the token. Check that it is for the account's Entra tenant and has not been "
      .. "revoked; the identity needs the role "
      .. role
  elseif replies.substatus(reply) == 5202 then
    return "the account has keys disabled. Use --endpoint with --auth, and the role " .. role
  elseif role == CONTRIBUTOR then
    return "the key cannot write. It is probably a read-only key: use a read-write one"
  end
  return "the account does not accept the key. It may be wrong or rotated, or keys may be disabled (then use --auth)"
end

---@param reply cosmid.Reply
---@return string? explanation if the clock is the cause
local function explain_skew(reply)
  local offset = math.abs(replies.clock_offset(reply))
  local message = "clock skew: this machine's clock differs from the server's%s. Set the clock"
  if offset > MAX_SKEW then
    return message:format(" by about " .. text.duration(offset))
  elseif server_message(reply):lower():find("server time") then
    return message:format("")
  end
  return nil
end

---@param reply cosmid.Reply
---@param is_token boolean
---@param role string
---@return string
local function explain_403(reply, is_token, role)
  local substatus = replies.substatus(reply)
  local firewall = "access is forbidden. The account's firewall may not admit this machine"
  if substatus == 1014 then
    return "the logical partition is full"
  elseif replies.is_misplaced(reply) then
    return "this region does not take the request, and the account names no other that cosmid can use"
  elseif is_token and substatus >= 5300 then
    return ("the identity lacks a data-plane role. Assign it %s on the account"):format(role)
  elseif is_token then
    return ("%s, or the identity lacks the role %s. %s"):format(firewall, role, server_message(reply))
  end
  local skew = substatus == 0 and explain_skew(reply)
  return skew or ("%s. %s"):format(firewall, server_message(reply))
end

---@param reply cosmid.Reply
---@param is_token boolean
---@param role string
---@return string
local function explain_status(reply, is_token, role)
  if reply.status == 401 then
    return explain_401(reply, is_token, role)
  elseif reply.status == 403 then
    return explain_403(reply, is_token, role)
  elseif reply.status == 429 then
    return "it stays throttled. Raise its throughput, or try later"
  end
  return server_message(reply)
end

---Says why a request failed, and what to do. It quotes no credential.
---@param reply cosmid.Reply
---@param is_token boolean
---@param is_write? boolean
---@return string
function replies.explain(reply, is_token, is_write)
  if reply.is_untrusted then
    local message = "its TLS certificate is not trusted (%s). For an emulator, give its certificate with --ca-file"
    return message:format(reply.body)
  elseif reply.status == 0 then
    return "cannot reach it: " .. reply.body
  end
  local status, substatus = "HTTP " .. reply.status, replies.substatus(reply)
  if substatus > 0 then
    status = status .. "/" .. substatus
  end
  local cause = explain_status(reply, is_token, is_write and CONTRIBUTOR or READER)
  return cause == "" and status or status .. ": " .. cause
end

return replies

-- The operations of an atomic batch: their text, and what the reply says became of them.
local json = require("cosmid.native.json")
local replies = require("cosmid.cosmos.replies")

local operation = {}

---@param body string
---@return string
function operation.create(body)
  return '{"operationType":"Create","resourceBody":' .. body .. "}"
end

---@param id string
---@param etag? string
---@return string
function operation.delete(id, etag)
  local condition = etag and ',"ifMatch":' .. json.quote(etag) or ""
  return '{"operationType":"Delete","id":' .. json.quote(id) .. condition .. "}"
end

---@param id string
---@param etag? string
---@param body string
---@return string
function operation.replace(id, etag, body)
  local condition = etag and ',"ifMatch":' .. json.quote(etag) or ""
  return '{"operationType":"Replace","id":' .. json.quote(id) .. condition .. ',"resourceBody":' .. body .. "}"
end

---@param id string
---@return string
function operation.read(id)
  return '{"operationType":"Read","id":' .. json.quote(id) .. "}"
end

---@class cosmid.Outcome
---@field state "committed"|"failed"|"uncertain" a write that failed changed nothing
---@field reply cosmid.Reply
---@field status? integer why it failed
---@field culprit? integer the operation that failed, if the service names one
---@field results table[] for each operation that has one: `statusCode`, and `eTag` if it wrote

---Judges a batch by each operation's status: HTTP 207 is a failure.
---@param reply cosmid.Reply
---@param count integer
---@return cosmid.Outcome
function operation.judge(reply, count)
  if reply.status ~= 200 and reply.status ~= 207 then
    local state = (replies.is_uncertain(reply.status) or reply.status < 300) and "uncertain" or "failed"
    return { state = state, reply = reply, status = reply.status, results = {} }
  end
  local ok, results = pcall(replies.decode, reply)
  if not ok or #results ~= count then
    return { state = "uncertain", reply = reply, results = {} }
  end
  local is_whole = reply.status == 200
  for i = 1, count do
    local status = math.tointeger(replies.or_empty(results[i]).statusCode) or 0
    if status >= 300 and status ~= 424 then
      return { state = "failed", reply = reply, status = status, culprit = i, results = results }
    end
    is_whole = is_whole and status >= 200 and status < 300
  end
  return { state = is_whole and "committed" or "uncertain", reply = reply, results = results }
end

return operation

-- What is sent for one step of a move.
local operation = require("cosmid.cosmos.operation")
local reshape = require("cosmid.plan.reshape")

local writes = {}

---@param doc cosmid.Document
---@param id string
---@param expires_at? integer
---@param account cosmid.Account whose clock counts
---@return string
function writes.body(doc, id, expires_at, account)
  if expires_at then
    local left = expires_at - os.time() - account.clock_offset
    doc = reshape.with(doc, "ttl", ("%d"):format(math.max(left, 1)))
  end
  return reshape.for_writing(doc, id)
end

---The delete comes first, so that the create does not clash with it on a unique key.
---@param step cosmid.Step
---@param account cosmid.Account
---@return string first
---@return string? second the last of them writes the document
function writes.operations(step, account)
  assert(step.etag, "a write without an etag")
  local body = writes.body(step.body, step.to, step.expires_at, account)
  if step.from == step.to then
    return operation.replace(step.to, step.etag, body)
  elseif step.replaces then
    return operation.delete(step.from, step.etag), operation.replace(step.to, step.replaces, body)
  elseif step.restores then
    local twin = writes.body(step.restores, step.from, step.twin_expires_at, account)
    return operation.replace(step.from, step.etag, twin), operation.create(body)
  end
  return operation.delete(step.from, step.etag), operation.create(body)
end

return writes

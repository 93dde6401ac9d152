-- What a write that did not commit means for its batch.
local replies = require("cosmid.cosmos.replies")

local refusals = {}

refusals.MAX_STRIKES = 12

-- What a refusal costs the move that caused it. A race passes; a clash of unique keys, also 409, does not.
local STRIKES = { [404] = 1, [412] = 1, [409] = 4 }

---Whether the same write may well succeed next time. The account has already repeated a request that failed as a whole.
---@param outcome cosmid.Outcome
---@return boolean
function refusals.is_passing(outcome)
  if outcome.state == "uncertain" then
    return true
  end
  return outcome.culprit ~= nil and (replies.is_busy(outcome.status) or replies.is_uncertain(outcome.status))
end

---Whether the request as a whole was refused because of some document in it.
---@param outcome cosmid.Outcome
---@return boolean
function refusals.blames_content(outcome)
  local status = outcome.status
  local is_partition_full = status == 403 and replies.substatus(outcome.reply) == 1014
  return status == 400 or status == 413 or is_partition_full
end

---Whether a status is what another writer, or an earlier try of ours, would cause.
---@param status? integer
---@return boolean
function refusals.is_race(status)
  return STRIKES[status] ~= nil
end

---@param outcome cosmid.Outcome
---@return integer
function refusals.strikes(outcome)
  return STRIKES[outcome.status] or refusals.MAX_STRIKES
end

---@param outcome cosmid.Outcome
---@return string
function refusals.describe(outcome)
  if outcome.status == 409 then
    return "409: it clashes with another document on a unique key"
  elseif STRIKES[outcome.status] then
    return outcome.status .. ": another writer keeps changing it"
  elseif outcome.culprit then
    return ("status %d/%d"):format(outcome.status, replies.substatus(outcome.reply))
  end
  return replies.explain(outcome.reply, false, true)
end

return refusals

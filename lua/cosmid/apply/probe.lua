-- Proves that a container's batches are atomic before anything is written. Emulators commit half a batch or ignore
-- etags, and either would lose documents.
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local json = require("cosmid.native.json")
local operation = require("cosmid.cosmos.operation")
local partition = require("cosmid.partition")
local refusals = require("cosmid.apply.refusals")
local tasks = require("cosmid.tasks")

local probe = {}

local ATTEMPTS = 9
local WRONG_ETAG = '"00000000-0000-0000-0000-000000000000"'

---Whether a query that follows a reply is sure to see what that request wrote.
---@param container cosmid.Container
---@param after cosmid.Reply
---@return boolean
local function is_query_current(container, after)
  return container:can_query_own_writes() and after.status == 207
end

---Looks for the probe, and deletes it if it is there.
---@param container cosmid.Container
---@param key string
---@param id string
---@param after cosmid.Reply
---@return boolean was_there
local function remove(container, key, id, after)
  -- A plain query comes first, as an emulator may commit half a batch and be unable to read in one.
  local look, found = container.lookup, container:lookup(key, { id }, after)[id]
  if not found and not is_query_current(container, after) then
    look, found = container.lookup_current, container:lookup_current(key, { id }, after)[id]
  end
  if not found then
    return false
  end
  for attempt = 1, ATTEMPTS do
    local reply
    if attempt % 2 == 1 then -- an emulator may lack either way
      reply = container:batch(key, { operation.delete(id) }).reply
    else
      reply = container:request_by_rid("DELETE", key, found, {})
    end
    if not look(container, key, { id }, reply)[id] then
      return true
    end
  end
  return (failure.raise("container %s is not atomic, and kept the probe %s: delete it", container.name, id))
end

---@param outcome cosmid.Outcome
---@return string
local function statuses(outcome)
  local found = {}
  for i, result in ipairs(outcome.results) do
    found[i] = type(result) == "table" and math.tointeger(result.statusCode) or 0
  end
  return found[1] and table.concat(found, " and ") or "HTTP " .. outcome.reply.status
end

---Sends, in a fresh partition, a batch that must fail: create a document, then delete it with a wrong etag.
---@param container cosmid.Container
---@param special string
---@return cosmid.Outcome
---@return boolean was_kept
local function try(container, special)
  local name = "cosmid-probe-" .. files.unique_name()
  local id = name .. special
  local doc = container:bare_document(id, name)
  local key = partition.key_of(doc, container.partition_key)
  local outcome = container:batch(key, { operation.create(json.text(doc)), operation.delete(id, WRONG_ETAG) })
  if outcome.state == "failed" and not outcome.culprit then -- such as a key that may not write
    container:fail(outcome.reply, "writing to")
  end
  return outcome, remove(container, key, id, outcome.reply)
end

---Whether the service accepted the request, but did not answer as it does to a batch.
---@param outcome cosmid.Outcome
---@return boolean
local function is_garbled(outcome)
  return outcome.state == "uncertain" and outcome.reply.status >= 200 and outcome.reply.status < 300
end

---@param container cosmid.Container
---@param evidence string
local function refuse(container, evidence)
  failure.raise(
    "container %s is unsafe to write to: its batches are not atomic, or it ignores etags. A batch that must fail "
      .. "with 424 and 412 gave %s. Emulators do this. No document was changed",
    container.name,
    evidence
  )
end

---@param container cosmid.Container
---@param special string characters for the probe's id, which shows too that a batch can name ids with them
function probe.require_atomic(container, special)
  for attempt = 1, ATTEMPTS do
    local outcome, was_kept = try(container, special)
    local found = statuses(outcome)
    if was_kept then
      refuse(container, found .. ", and left its probe behind (now removed)")
    elseif found == "424 and 412" then
      return
    elseif special ~= "" and (found == "424 and 404" or found == "424 and 400") then
      local message = "container %s cannot name ids with %s in a batch, so a move could not be undone. "
        .. "Nothing was written"
      failure.raise(message, container.name, special)
    elseif not refusals.is_passing(outcome) or is_garbled(outcome) then
      refuse(container, found)
    elseif attempt == ATTEMPTS then
      container:fail(outcome.reply, "writing to")
    end
    tasks.back_off(attempt)
  end
end

return probe

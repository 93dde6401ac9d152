-- Proves that a container's batches are atomic before anything is written. Emulators commit half a batch or ignore
-- etags, and either would lose documents.
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local json = require("cosmid.native.json")
local operation = require("cosmid.cosmos.container").operation
local partition = require("cosmid.partition")
local replies = require("cosmid.cosmos.replies")
local tasks = require("cosmid.tasks")

local probe = {}

local ATTEMPTS = 9
local WRONG_ETAG = '"00000000-0000-0000-0000-000000000000"'

---@param container cosmid.Container
---@param key string
---@param id string
---@param after cosmid.Reply
---@return boolean was_there
local function remove(container, key, id, after)
  local found = container:lookup(key, { id }, after)[id]
  for attempt = 1, found and ATTEMPTS or 0 do
    local reply = attempt % 2 == 1 and container:batch(key, { operation.delete(id) }).reply
      or container:request_by_rid("DELETE", key, found, {})
    if not container:lookup(key, { id }, reply)[id] then
      return true
    end
  end
  return found and failure.raise("container %s is not atomic, and kept the probe %s: delete it", container.name, id)
    or false
end

---@param outcome cosmid.Outcome
---@return string
local function statuses(outcome)
  local found = {}
  for i, result in ipairs(outcome.results) do
    found[i] = ("%d"):format(math.tointeger(type(result) == "table" and result.statusCode) or 0)
  end
  return found[1] and table.concat(found, " and ") or "HTTP " .. outcome.reply.status
end

---Sends, in a fresh partition, a batch that must fail: create a document, then delete it with a wrong etag.
---@param container cosmid.Container
---@param special string characters for the probe's id, which shows too that a batch can name ids with them
function probe.require_atomic(container, special)
  for attempt = 1, ATTEMPTS do
    local name = "cosmid-probe-" .. files.unique_name()
    local id = name .. special
    local doc = container:bare_document(id, name)
    local key = partition.key_of(doc, container.partition_key)
    local outcome = container:batch(key, { operation.create(json.text(doc)), operation.delete(id, WRONG_ETAG) })
    local status = outcome.status or outcome.reply.status
    local is_passing = replies.is_uncertain(status) or outcome.culprit and (status == 429 or status == 449)
    if not (outcome.results[1] or is_passing or status < 300) or is_passing and attempt == ATTEMPTS then
      container:fail(outcome.reply, "writing to")
    end
    local was_kept, found = remove(container, key, id, outcome.reply), statuses(outcome)
    if not was_kept and found == "424 and 412" then
      return
    elseif not was_kept and special ~= "" and (found == "424 and 404" or found == "424 and 400") then
      failure.raise(
        "container %s cannot name ids with %s in a batch, so a move could not be undone. Nothing was written",
        container.name,
        special
      )
    elseif was_kept or not is_passing then
      failure.raise(
        "container %s is unsafe to write to: its batches are not atomic, or it ignores etags. A batch that must fail "
          .. "with 424 and 412 gave %s%s. Emulators do this. No document was changed",
        container.name,
        found,
        was_kept and ", and left its probe behind (now removed)" or ""
      )
    end
    tasks.back_off(attempt)
  end
end

return probe

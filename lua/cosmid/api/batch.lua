-- A script's writes: checks a batch before it is sent, and raises unless all of it was committed.
local document = require("cosmid.document")
local failure = require("cosmid.failure")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local operation = require("cosmid.cosmos.operation")
local partition = require("cosmid.partition")
local replies = require("cosmid.cosmos.replies")
local reshape = require("cosmid.plan.reshape")
local schema = require("cosmid.schema")
local tasks = require("cosmid.tasks")

local batch = {}

---Give one of the three. A replace or a delete goes by the id and the etag that the document had when it was read.
---@class cosmid.api.Operation
---@field create? cosmid.Document
---@field replace? cosmid.Document
---@field delete? cosmid.Document

local MAX_OPERATIONS, ATTEMPTS = 100, 9

local ID_PROBLEMS = {
  empty = "it is empty",
  slash = "it holds / or \\",
  too_long = "it is over 1,023 bytes",
  gateway = 'Gateway-mode apps cannot address it. If the app connects in Direct mode, pass connection_mode = "direct"',
}

local CAUSES = {
  [404] = "the document is gone",
  [409] = "its id or a unique key is taken",
  [412] = "the document has changed since it was read",
  [413] = "it is too large",
}

---@param container cosmid.Container
---@param doc cosmid.Document with no edits
---@return string
function batch.key_of(container, doc)
  return partition.key_of(doc, container.partition_key, container.is_system_key)
end

---@param place string
---@param doc cosmid.Document
---@param name string
---@return string
local function stored(place, doc, name)
  local value = json.get(doc, name)
  if type(value) ~= "string" then
    schema.refuse(place, "the document has no %s. Give a whole one, from read or SELECT *", name)
  end
  return value
end

---@param place string
---@param doc cosmid.Document
---@param is_direct boolean
---@return string
local function creation(place, doc, is_direct)
  local id = json.get(doc, "id")
  if type(id) ~= "string" then
    schema.refuse(place, "the document needs an id, which is a string")
  end
  local problem = ID_PROBLEMS[ids.problem(id, is_direct)]
  if problem then
    schema.refuse(place, "the id %s could not be read back: %s", json.quote(id), problem)
  end
  return operation.create(reshape.for_writing(doc, id))
end

---@param place string
---@param container cosmid.Container
---@param request any
---@param is_direct boolean
---@return string key
---@return string operation
local function prepare_one(place, container, request, is_direct)
  schema.record(place, request, { create = "table|userdata", replace = "table|userdata", delete = "table|userdata" })
  local kind, doc = next(request)
  if not kind or next(request, kind) then
    schema.refuse(place, "give one of create, replace and delete")
  end
  local before = json.kind(doc) and doc or json.parse(document.text(doc))
  if json.kind(before) ~= "object" then
    schema.refuse(place, "a document is a JSON object")
  end
  local edited = kind ~= "delete" and document.edited(before)
  local after = edited and document.parse(edited) or before
  local key = batch.key_of(container, after)
  if not partition.is_valid(key) then
    schema.refuse(place, "an array or an object is no partition key value")
  elseif kind == "create" then
    return key, creation(place, after, is_direct)
  end
  local id, etag = stored(place, before, "id"), stored(place, before, "_etag")
  if ids.is_stranded(id) then
    schema.refuse(place, "no batch can name the stranded id %s. Move it with plan and apply", json.quote(id))
  elseif kind == "delete" then
    return key, operation.delete(id, etag)
  elseif json.get(after, "id") ~= id or key ~= batch.key_of(container, before) then
    schema.refuse(place, "a replace cannot change the id or the partition key. For a new id, delete and then create")
  end
  stored(place, before, "_self") -- writing a projection back would drop the other properties
  return key, operation.replace(id, etag, reshape.for_writing(after, id))
end

---@param container cosmid.Container
---@param requests cosmid.api.Operation[]
---@param is_direct boolean
---@return string key
---@return string[] operations
function batch.prepare(container, requests, is_direct)
  schema.value("batch", requests, schema.list_of("table", MAX_OPERATIONS))
  local keys, operations = {}, {}
  for i, request in ipairs(requests) do
    local place = "batch: operation " .. i
    keys[i], operations[i] = prepare_one(place, container, request, is_direct)
    if keys[i] ~= keys[1] then
      schema.refuse(place, "it is in partition %s, and the first in %s. A batch covers one", keys[i], keys[1])
    end
  end
  return keys[1] or schema.refuse("batch", "it has no operation"), operations
end

---@param container cosmid.Container
---@param outcome cosmid.Outcome
local function explain(container, outcome)
  if outcome.culprit then
    local cause = CAUSES[outcome.status] or "the service refused it"
    failure.raise("batch: operation %d failed with %d: %s. Nothing was written", outcome.culprit, outcome.status, cause)
  elseif outcome.state == "uncertain" then
    failure.raise("batch: no clear answer came, so all of it or none was written. Read the documents to see which")
  end
  container:fail(outcome.reply, "writing to")
end

---@param container cosmid.Container
---@param key string
---@param operations string[]
function batch.send(container, key, operations)
  for attempt = 1, ATTEMPTS do
    local outcome = container:batch(key, operations)
    local is_busy = outcome.culprit and replies.is_busy(outcome.status)
    if outcome.state == "committed" then
      return
    elseif not is_busy or attempt == ATTEMPTS then
      local problem = select(2, pcall(explain, container, outcome)) --[[@as table]]
      problem.status, problem.operation = outcome.status, outcome.culprit
      problem.is_uncertain = outcome.state == "uncertain"
      error(problem)
    end
    tasks.back_off(attempt)
  end
end

return batch

-- One container: batches, and reads of single documents. No document id ever goes in a URL.
local account = require("cosmid.cosmos.account")
local charges = require("cosmid.cosmos.charges")
local document = require("cosmid.document")
local failure = require("cosmid.failure")
local feed = require("cosmid.cosmos.feed")
local http = require("cosmid.native.http")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local operation = require("cosmid.cosmos.operation")
local partition = require("cosmid.partition")
local queries = require("cosmid.cosmos.queries")
local replies = require("cosmid.cosmos.replies")
local session = require("cosmid.cosmos.session")
local tasks = require("cosmid.tasks")

local container = {}

local READ_ATTEMPTS = 9

local or_empty = replies.or_empty

---@class cosmid.Container: cosmid.Facts
---@field name string
---@field rid string
---@field account cosmid.Account
---@field pacer cosmid.Pacer
---@field session cosmid.Session
---@field is_indexed boolean whether a filtered query finds every match
---@field encrypted table<string, boolean> top-level names
---@field segments string[] its address
---@field ranges? cosmid.Range[] as last read
---@field private documents cosmid.Request
local Container = {}
Container.__index = Container

---@param owner cosmid.Account
---@param database string
---@param definition table as the service describes it
---@param pacer cosmid.Pacer
---@param tokens? string
---@return cosmid.Container
function container.new(owner, database, definition, pacer, tokens)
  local self = {
    name = definition.id,
    rid = definition._rid,
    account = owner,
    pacer = pacer,
    session = session.new(tokens),
    partition_key = {},
    is_system_key = or_empty(definition.partitionKey).systemKey == true,
    default_ttl = math.tointeger(tonumber(definition.defaultTtl)),
    is_indexed = (or_empty(definition.indexingPolicy).indexingMode or "consistent"):lower() == "consistent",
    encrypted = {},
    segments = { "dbs", database, "colls", definition.id },
    documents = account.resource({ "dbs", database, "colls", definition.id, "docs" }),
  }
  for i, path in ipairs(or_empty(definition.partitionKey).paths or { "/_partitionKey" }) do
    local names = partition.parse_path(path)
    self.partition_key[i] = { name = table.concat(names, "."), path = names }
  end
  for _, included in ipairs(or_empty(or_empty(definition.clientEncryptionPolicy).includedPaths)) do
    self.encrypted[partition.parse_path(included.path)[1]] = true
  end
  return setmetatable(self, Container)
end

---Sends a request under this container's budget. It goes to the documents unless it has a path of its own.
---@param request table a cosmid.Request, less what is filled in here
---@return cosmid.Reply
function Container:request(request)
  request.type, request.pacer = "docs", self.pacer
  request.link, request.path = request.link or self.documents.link, request.path or self.documents.path
  local reply = self.account:request(request)
  self.session:absorb(http.header(reply.headers, "x-ms-session-token"))
  return reply
end

---@param reply cosmid.Reply
---@param doing string such as "reading"
function Container:fail(reply, doing)
  self.account:fail(reply, doing .. " container " .. self.name, doing ~= "reading")
end

---Sends one atomic batch.
---@param key string
---@param operations string[]|fun(): string[] a function gives them when the pacer lets the batch go
---@param estimate? number request units
---@param only_reads? boolean then the documents come back, and it is repeated like any read
---@return cosmid.Outcome
function Container:batch(key, operations, estimate, only_reads)
  local count = 0
  local function body()
    local texts = type(operations) == "function" and operations() or operations --[[@as string[] ]]
    count = #texts
    return "[" .. table.concat(texts, ",") .. "]"
  end
  local reply = self:request({
    method = "POST",
    headers = {
      partition.header(key),
      "content-type: application/json",
      "x-ms-cosmos-is-batch-request: true",
      "x-ms-cosmos-batch-atomic: true",
      not only_reads and "prefer: return=minimal" or nil,
    },
    body = body,
    is_write = not only_reads,
    estimate = estimate or #operations,
  })
  return operation.judge(reply, count)
end

---Sends a request to a document by its `_rid`, which works whatever its id holds.
---@param method string
---@param key string
---@param doc cosmid.Document as the service gave it
---@param headers string[]
---@param body? fun(): string
---@return cosmid.Reply
function Container:request_by_rid(method, key, doc, headers, body)
  local path, rid = json.get(doc, "_self"), json.get(doc, "_rid")
  if type(rid) ~= "string" or type(path) ~= "string" or not path:find("^[%w/=+_-]+$") then
    failure.raise("the document %s has no usable _rid and _self", json.raw(doc, "id"))
  end
  return self:request({
    method = method,
    link = rid:lower(),
    path = "/" .. path:match("^/?(.-)/?$"),
    headers = { partition.header(key), table.unpack(headers) },
    body = body,
    is_write = method ~= "GET",
    estimate = body and charges.moves(1, json.size(doc)),
  })
end

---Replaces a document, id and all, unless it has changed.
---@param key string
---@param doc cosmid.Document
---@param etag string
---@param body fun(): string
---@return cosmid.Outcome
function Container:replace_by_rid(key, doc, etag, body)
  local headers = { "if-match: " .. etag, "content-type: application/json", "prefer: return=minimal" }
  local reply = self:request_by_rid("PUT", key, doc, headers, body)
  local outcome = { state = "failed", reply = reply, status = reply.status }
  outcome.results = { { eTag = http.header(reply.headers, "etag") } }
  if reply.status == 200 then
    outcome.state = "committed"
  elseif replies.is_uncertain(reply.status) then
    outcome.state = "uncertain"
  end
  return outcome
end

---@param reply cosmid.Reply
---@return string? header that makes a read at least as new as this reply
local function session_header(reply)
  local token = http.header(reply.headers, "x-ms-session-token")
  return token and "x-ms-session-token: " .. token
end

---A query may round very large integers, so a document that has one is read again.
---@param doc cosmid.Document
---@param page cosmid.Reply where it came from
---@return cosmid.Document? exact nothing if it has been deleted since
function Container:exact(doc, page)
  if not json.has_wide_number(doc) then
    return doc
  end
  local key = partition.key_of(doc, self.partition_key, self.is_system_key)
  local reply = self:request_by_rid("GET", key, doc, { (session_header(page)) })
  if reply.status == 404 and replies.substatus(reply) == 0 then
    return nil
  elseif reply.status ~= 200 then
    self:fail(reply, "reading")
  end
  local exact = json.parse(reply.body)
  return json.kind(exact) == "object" and exact or failure.raise("the server's reply is not a document")
end

---Reads through a batch, which the primary replica answers without the index. It needs the right to write.
---@param key string
---@param id string
---@return cosmid.Document? doc
---@return cosmid.Reply reply
function Container:read_from_primary(key, id)
  local outcome
  for attempt = 1, READ_ATTEMPTS do
    outcome = self:batch(key, { operation.read(id) }, 1, true)
    if not (outcome.culprit and replies.is_busy(outcome.status)) then
      break
    end
    tasks.back_off(attempt)
  end
  if outcome.state == "committed" then
    return json.get(json.get(json.parse(outcome.reply.body), 1), "resourceBody"), outcome.reply
  elseif not (outcome.culprit and outcome.status == 404) then
    self:fail(outcome.reply, "writing to")
  end
  return nil, outcome.reply
end

---Looks documents up in one partition.
---@param key string
---@param wanted string[] ids
---@param after? cosmid.Reply the result is at least as new as this
---@return table<string, cosmid.Document> by id
function Container:lookup(key, wanted, after)
  local query, found = queries.for_ids(wanted), {}
  query.key, query.session_header = key, after and session_header(after)
  for doc in feed.documents(self, query) do
    found[json.get(doc, "id")] = doc
  end
  return found
end

---Whether a query with a reply's session token is sure to see what that request wrote.
---@return boolean
function Container:can_query_own_writes()
  local consistency = self.account.consistency
  return self.is_indexed and consistency ~= "Eventual" and consistency ~= "ConsistentPrefix"
end

---Like `lookup`, but as the documents are now, as far as the account can promise that. It needs the right to write.
---@param key string
---@param wanted string[]
---@param after? cosmid.Reply a reply from this partition that is recent enough
---@return table<string, cosmid.Document>
function Container:lookup_current(key, wanted, after)
  if self:can_query_own_writes() then
    -- A write whose reply was lost left us no session token. Any batch brings the newest.
    if not (after and session_header(after)) then
      after = select(2, self:read_from_primary(key, "cosmid-session"))
    end
    return self:lookup(key, wanted, after)
  end
  local found, stranded = {}, {}
  for _, id in ipairs(wanted) do
    if ids.is_stranded(id) then
      stranded[id] = true
    elseif not found[id] then
      found[id] = self:read_from_primary(key, id)
    end
  end
  if next(stranded) then -- no batch can name these, so read the whole partition
    local _, newest = self:read_from_primary(key, "cosmid-session")
    for doc in feed.documents(self, { key = key, session_header = session_header(newest) }) do
      local id = json.get(doc, "id")
      if stranded[id] then
        found[id] = doc
      end
    end
  end
  return found
end

---A document with nothing but an id and this value at each level of its partition key.
---@param id string
---@param value string
---@return cosmid.Document
function Container:bare_document(id, value)
  local root = {}
  for _, part in ipairs(self.partition_key) do
    local holder = root
    for level = 1, #part.path - 1 do
      holder[part.path[level]] = holder[part.path[level]] or {}
      holder = holder[part.path[level]]
    end
    holder[part.path[#part.path]] = value
  end
  root.id = id
  return document.parse(document.text(root))
end

return container

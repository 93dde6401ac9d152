-- Writes to one logical partition, which take effect in order and can be undone together.
local Store = require("spec.simulator.store")
local charges = require("spec.simulator.charges")
local clock = require("spec.simulator.clock")
local json = require("spec.simulator.json")
local keys = require("spec.simulator.keys")
local refuse = require("spec.simulator.reply").refuse
local settings = require("spec.simulator.settings")

local Transaction = {}
Transaction.__index = Transaction

local MAX_DOCUMENT_BYTES, MAX_ID_BYTES = 2097151, 1023
local SYSTEM = { _rid = true, _self = true, _etag = true, _attachments = true, _ts = true }

-- Cuts out the system properties, keeping all other text. It also finds members whose names are written with escapes.
local function strip_system(head, scanned)
  local members, kept = json.members(head), {}
  for i, member in ipairs(members) do
    scanned["." .. member.name] = member.raw
    if not SYSTEM[member.name] then
      kept[#kept + 1] = head:sub(kept[1] and members[i - 1].after or member.from, member.after - 1)
    end
  end
  return head:sub(1, members[1].from - 1) .. table.concat(kept) .. head:sub(members[#members].after)
end

local function id_of(scanned)
  local raw = scanned[".id"]
  if not raw or raw:byte() ~= 34 then
    refuse(400, "The input content is invalid because the required property 'id' is missing or is not a string.")
  end
  local id = json.value(raw)
  if #id > MAX_ID_BYTES then
    refuse(400, "The input name is invalid. Ensure to provide a string less than '1024' characters.")
  end
  return id
end

-- Seconds that a document lives, or nil. Without a default on the container, `ttl` is an ordinary property.
local function lifetime(container, raw)
  local ttl = raw and math.tointeger(tonumber(raw))
  if raw and not (ttl and (ttl == -1 or (ttl >= 1 and ttl <= 2147483647))) then
    refuse(400, "The input ttl '" .. raw .. "' is invalid. Provide a positive 32-bit integer, or -1.")
  end
  ttl = ttl or container.default_ttl
  return ttl ~= -1 and ttl or nil
end

-- Unique keys hold within a logical partition, and a missing value counts as null.
local function unique_values(container, document)
  local uniques = {}
  for i, paths in ipairs(container.unique_keys) do
    local values = { "unique", i, document.key }
    for _, path in ipairs(paths) do
      values[#values + 1] = keys.canonical(json.at(document.head, path) or "null")
    end
    uniques[i] = table.concat(values, "\0")
  end
  return uniques
end

-- Checks a document that container.scan found in `source`, and returns it as a version that is not stored yet.
function Transaction.prepare(container, source, scanned, rounds)
  local head = source:sub(scanned.from, scanned.close - 1)
  if scanned.unusual then
    head = strip_system(head, scanned)
  end
  if #head >= MAX_DOCUMENT_BYTES then
    refuse(413, "Request size is too large")
  end
  local id, key = id_of(scanned), keys.of_document(container, scanned)
  local document = { id = id, key = key, address = Store.address(key, id), head = head, number = 0, lsn = 0, ts = 0 }
  if rounds then
    document.rounds = true
  end
  if container.default_ttl then
    document.lifetime = lifetime(container, scanned[".ttl"])
  end
  if container.unique_keys then
    document.uniques = unique_values(container, document)
  end
  return document
end

-- The same for text that holds one document. It also returns what the scanner found.
function Transaction.parse(container, text)
  local scanned, rounds = container.scan.document(text)
  if not scanned then
    refuse(400, "The request payload is invalid. Ensure to provide a valid JSON object.")
  end
  return Transaction.prepare(container, text, scanned, rounds), scanned
end

function Transaction.begin(container, key)
  local store = container.store
  local self = { store = store, key = key, hash = keys.hash(key), lsn = store.lsn + 1, now = clock.now(), undo = {} }
  return setmetatable(self, Transaction)
end

function Transaction:commit()
  if self.undo[1] then
    self.store.lsn = self.lsn
  end
end

function Transaction:roll_back()
  local undo = self.undo
  for i = #undo - 1, 1, -2 do
    self.store:set(undo[i], undo[i + 1])
  end
  self.undo = {}
end

function Transaction:set(number, version)
  if settings.stale_replica then
    version = version or { lsn = self.lsn }
    version.older = self.store.slots[number]
  end
  local undo = self.undo
  local size = #undo
  undo[size + 1], undo[size + 2] = number, self.store:set(number, version)
end

function Transaction:find(id)
  return self.store:holder(Store.address(self.key, id), self.now)
end

local function check_free(self, address, old)
  local holder = self.store:holder(address, self.now)
  if holder and holder ~= old then
    -- The service gives the same text for a unique key as for an id.
    refuse(409, "Entity with the specified id already exists in the system.")
  end
end

local function check_allowed(id)
  for _, failing in ipairs(settings.failing_documents) do
    if failing.id == id then
      refuse(failing.status or 400, "The operation failed for this document.", failing.substatus)
    end
  end
end

function Transaction:write(document, old)
  if document.key ~= self.key then
    refuse(400, "PartitionKey extracted from document doesn't match the one specified in the header.", 1001)
  elseif settings.failing_documents then
    check_allowed(document.id)
  end
  check_free(self, document.address, old)
  if document.uniques then
    for _, unique in ipairs(document.uniques) do
      check_free(self, unique, old)
    end
  end
  document.number, document.lsn, document.ts = old and old.number or self.store:allocate(self.hash), self.lsn, self.now
  if document.lifetime then
    document.expires = self.now + document.lifetime
  end
  self:set(document.number, document)
end

-- Refuses unless the document exists and has the given etag, if any.
function Transaction:expect(old, etag)
  if not old then
    refuse(404, "Entity with the specified id does not exist in the system.")
  elseif etag and etag ~= "*" and not settings.ignore_etags and etag ~= self.store:etag(old) then
    refuse(412, "Operation cannot be performed because one of the specified precondition is not met.")
  elseif settings.failing_documents then
    check_allowed(old.id)
  end
end

-- Each operation returns its status, its charge, and the document that results.

function Transaction:create(document)
  self:write(document)
  return 201, charges.write(#document.head), document
end

function Transaction:replace(old, document, etag)
  self:expect(old, etag)
  self:write(document, old)
  return 200, 2 * charges.write(#document.head), document
end

function Transaction:upsert(document, etag)
  local old = self:find(document.id)
  if old then
    return self:replace(old, document, etag)
  end
  return self:create(document)
end

function Transaction:delete(old, etag)
  self:expect(old, etag)
  self:set(old.number, false)
  return 204, charges.write(#old.head)
end

function Transaction:read(old, etag)
  self:expect(old, etag)
  return 200, charges.read(#old.head), old
end

return Transaction

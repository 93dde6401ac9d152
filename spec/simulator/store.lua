-- A container's documents.
--
-- Each document has a number, which gives its _rid and its place in a scan. `slots[number]` is its newest version:
-- { id, key, address, head, number, lsn, ts, expires, uniques, rounds, older }. `head` is the text as it was sent,
-- without system properties or the closing brace. `older` leads to earlier versions while a replica lags, and a
-- delete then leaves a version with no head.
local rid = require("spec.simulator.rid")

local Store = {}
Store.__index = Store

local SYSTEM_PROPERTIES = ',"_rid":"%%s","_self":"%sdocs/%%s/","_etag":%s,"_attachments":"attachments/","_ts":%%d}'

function Store.new(container_rid, self_link)
  -- An etag holds the version's LSN and the document's number.
  local etag = ("%%08x-0000-0100-0000-%04x%%08x"):format(string.unpack("I2", container_rid, 7))
  local etag_json = '"\\"' .. etag .. '\\""'
  return setmetatable({
    slots = {},
    hashes = {},
    last = 0,
    live = {},
    lookups = {},
    count = 0,
    bytes = 0,
    lsn = 1,
    settled_lsn = 1,
    rid_of = rid.numbering(container_rid),
    etag_format = '"' .. etag .. '"',
    etag_json_format = etag_json,
    system_format = SYSTEM_PROPERTIES:format(self_link, etag_json),
  }, Store)
end

-- The quotes are part of an etag.
function Store:etag(document)
  return self.etag_format:format(document.lsn, document.number)
end

-- The etag as a JSON string.
function Store:etag_json(document)
  return self.etag_json_format:format(document.lsn, document.number)
end

function Store:text(document)
  local id = self.rid_of(document.number)
  return document.head .. self.system_format:format(id, id, document.lsn, document.number, document.ts)
end

function Store.address(key, id)
  return key .. "\0" .. id
end

-- The document that holds an address or a unique key value. An expired one is gone at once.
function Store:holder(address, now)
  local document = self.live[address]
  if document and document.expires and document.expires <= now then
    self:set(document.number, false)
    return nil
  end
  return document
end

-- A document as it was at `lsn`, or nil.
function Store:version(number, lsn, now)
  local document = self.slots[number]
  while document and document.lsn > lsn do
    document = document.older
  end
  if document and document.head and not (document.expires and document.expires <= now) then
    return document
  end
end

function Store:allocate(hash)
  local number = self.last + 1
  self.last, self.slots[number], self.hashes[number] = number, false, hash
  return number
end

local function claim(store, document, holder, sign)
  store.live[document.address] = holder
  store.count, store.bytes = store.count + sign, store.bytes + sign * #document.head
  if document.uniques then
    for _, unique in ipairs(document.uniques) do
      store.live[unique] = holder
    end
  end
end

-- Puts a version (or false) in a slot, and returns what was there.
function Store:set(number, document)
  local previous = self.slots[number]
  if previous and previous.head then
    claim(self, previous, nil, -1)
  end
  if document and document.head then
    claim(self, document, document, 1)
    if previous and previous.id ~= document.id then
      self.lookups.id = nil
    end
  end
  self.slots[number] = document
  return previous
end

local function add_to_lookup(lookup, value, number)
  local numbers = lookup[value]
  if not numbers then
    lookup[value] = { number }
  elseif numbers[#numbers] ~= number then
    numbers[#numbers + 1] = number
  end
end

-- A table from each "id" or "key" to the ascending numbers of the documents that have, or once had, that value.
-- It is brought up to date on use, so that writes do not pay for it.
function Store:lookup(field)
  local lookup = self.lookups[field] or { last = 0, values = {} }
  for number = lookup.last + 1, self.last do
    local document = self.slots[number]
    while document do
      if document.head then
        add_to_lookup(lookup.values, document[field], number)
      end
      document = document.older
    end
  end
  self.lookups[field], lookup.last = lookup, self.last
  return lookup.values
end

return Store

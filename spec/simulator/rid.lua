-- Resource ids: base64 with "-" for "/", where each id starts with the bytes of its parent's.
local rand = require("openssl.rand")
local base64 = require("spec.simulator.base64")

local rid = {}

local function encode(bytes)
  return (base64.encode(bytes):gsub("/", "-"))
end

local function decode(text)
  return base64.decode((text:gsub("%-", "/")))
end

-- A new id for a database, or for a container of the given database. It ignores the seed: ids must never repeat.
function rid.new(parent)
  return encode(decode(parent or "") .. rand.bytes(4))
end

-- Two characters for each 12 bits, since a scan needs an id for every document.
local PAIRS = {}
for bits = 0, 4095 do
  PAIRS[bits] = encode(string.pack(">I2", bits << 4)):sub(1, 2)
end

-- A function from a document's number in this container to its id.
function rid.numbering(container_rid)
  local prefix, carried = container_rid:sub(1, 8), string.unpack(">I2", decode(container_rid), 7)
  prefix = prefix .. PAIRS[carried >> 4]
  local high = (carried & 15) << 8
  return function(number)
    return prefix .. PAIRS[high | number >> 24] .. PAIRS[number >> 12 & 4095] .. PAIRS[number & 4095] .. "AAAAAA=="
  end
end

-- The number in a document's id, or nil.
function rid.number(text)
  local bytes = decode(text)
  return #bytes == 16 and string.unpack(">I4", bytes, 9) or nil
end

return rid

-- Partition key and unique key values, as strings that are equal exactly when the service finds the values equal.
local json = require("spec.simulator.json")
local refuse = require("spec.simulator.reply").refuse

local keys = {}

-- Hashes lie in [0, keys.SPACE), which the range bounds "" and "FF" enclose.
keys.SPACE = 0xFF000000

-- Splits "/a/b". A quoted segment is literal and may hold "/"; others are trimmed.
function keys.parse_path(path)
  local segments, at = {}, 1
  repeat
    local _, name, after = path:match("^/([\"'])(.-)%1()", at)
    if not name then
      name, after = path:match("^/([^/]+)()", at)
      name = name and name:match("^%s*(.-)%s*$") or refuse(400, "The path " .. path .. " is not valid.")
    end
    segments[#segments + 1], at = name, after
  until at > #path
  return segments
end

-- One spelling for each value. Numbers are doubles, and a missing value is not null.
function keys.canonical(raw)
  if not raw then
    return "{}"
  elseif raw:byte() == 34 then
    return raw:find("\\", 1, true) and '"' .. json.value(raw):gsub('["\\]', "\\%0") .. '"' or raw
  end
  local number = tonumber(raw)
  return number and ("%.17g"):format(number + 0.0) or raw:find("^{%s*}$") and "{}" or raw
end

local function component(container, raw)
  local value = keys.canonical(raw)
  local first = value:byte()
  if first == 34 then
    if #value - 2 > container.max_key_bytes and #json.value(raw) > container.max_key_bytes then
      refuse(400, "The partition key value is too long.")
    end
  elseif first == 91 or (first == 123 and value ~= "{}") then
    refuse(400, "A partition key value cannot be an array or an object.", 1001)
  end
  return value
end

-- The key of a document that json.scanners has read.
function keys.of_document(container, scanned)
  local key
  for _, path in ipairs(container.key_paths) do
    local value = component(container, json.at(scanned[path.field], path, 2))
    key = key and key .. "," .. value or value
  end
  return key
end

-- The key that a JSON array names.
function keys.of_array(container, text)
  local values = json.elements(text) or refuse(400, "Partition key " .. text .. " is invalid.", 1001)
  if container.system_key and #values == 0 then
    return "{}"
  elseif #values ~= #container.key_paths then
    refuse(400, "The partition key has a different number of components than the collection defines.", 1001)
  end
  for i, raw in ipairs(values) do
    values[i] = component(container, raw)
  end
  return values[2] and table.concat(values, ",") or values[1]
end

function keys.of_request(container, request)
  local header = request.headers["x-ms-documentdb-partitionkey"]
  if not header then
    refuse(400, "PartitionKey value must be supplied for this operation.", 1001)
  elseif header:find("[\127-\255]") then
    refuse(400, "The partition key header must be ASCII, with \\u escapes for other characters.")
  end
  return keys.of_array(container, header)
end

-- Not the service's hash: clients leave the hashing to the gateway.
function keys.hash(key)
  local hash, padded = 0, key .. "\0\0\0\0\0\0\0"
  for at = 1, #key, 8 do
    hash = (hash ~ string.unpack("<i8", padded, at)) * 0x9E3779B97F4A7C15
    hash = hash ~ hash >> 32
  end
  return (hash * 0xD6E8FEB86659FD93 >> 32) % keys.SPACE
end

return keys

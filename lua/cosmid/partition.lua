-- Partition keys. One is held as the text of a JSON array, spelt so that equal keys have equal text.
local json = require("cosmid.native.json")

local partition = {}

---Splits a container's path, such as `/Address/"Zip code"`.
---@param path string
---@return string[]
function partition.parse_path(path)
  local names, at = {}, 1
  while at <= #path do
    local _, name, after = path:match("^/([\"'])(.-)%1()%f[/\0]", at)
    if not name then
      name, after = path:match("^/?%s*([^/]-)%s*()%f[/\0]", at)
    end
    names[#names + 1], at = name, after or #path + 1
  end
  return names
end

---The text of the value at a path.
---@param doc cosmid.Document
---@param path string[]
---@return string?
function partition.raw_at(doc, path)
  for level = 1, #path - 1 do
    doc = json.get(doc, path[level])
    if not json.kind(doc) then
      return nil
    end
  end
  return json.raw(doc, path[#path])
end

---@param parts cosmid.Part[]
---@return boolean
function partition.includes_id(parts)
  for _, part in ipairs(parts) do
    if part.name == "id" then
      return true
    end
  end
  return false
end

local QUOTE, BRACE = ('"{'):byte(1, 2)
local MISSING = "{}"

---@param raw? string|false one level's JSON text
---@return string
local function normalize(raw)
  if not raw then
    return MISSING
  end
  local first = raw:byte()
  if first == QUOTE then
    return raw:find("\\", 1, true) and json.quote(json.parse(raw)) or raw
  elseif first == BRACE then
    return raw:find("^{%s*}$") and MISSING or raw
  end
  local number = tonumber(raw)
  if not number then
    return raw
  end
  local whole = math.tointeger(number)
  if whole then
    return ("%d"):format(whole)
  end
  return raw:match("^(.*)%.0+$") or raw:match("^(.*%.%d-)0+$") or raw
end

---@param doc cosmid.Document
---@param parts cosmid.Part[]
---@param is_system_key? boolean the container once had no partition key, and then "missing" is an empty list
---@return string
function partition.key_of(doc, parts, is_system_key)
  local values = MISSING
  for i = 1, #parts do
    local part = parts[i]
    local raw
    if part.path then
      raw = partition.raw_at(doc, part.path) or part.or_id and json.raw(doc, "id")
    else
      raw = part.compute(doc)
    end
    values = i == 1 and normalize(raw) or values .. "," .. normalize(raw)
  end
  if is_system_key and values == MISSING then
    return "[]"
  end
  return "[" .. values .. "]"
end

---Whether a request can name this key: an array or a filled object is no partition key value.
---@param key string
---@return boolean
function partition.is_valid(key)
  if not key:find("[[{]", 2) then
    return true
  end
  local values = json.parse(key)
  for i = 1, json.count(values) do
    if json.kind(json.get(values, i)) and json.raw(values, i) ~= "{}" then
      return false
    end
  end
  return true
end

---@param character string
---@return string
local function escape(character)
  local code = utf8.codepoint(character)
  if code < 0x10000 then
    return ("\\u%04x"):format(code)
  end
  return ("\\u%04x\\u%04x"):format(0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF))
end

---@param key string
---@return string header which must be ASCII
function partition.header(key)
  return "x-ms-documentdb-partitionkey: " .. key:gsub("[\x7F\xC2-\xF4][\x80-\xBF]*", escape)
end

---The first-level values that `--partition VALUE` stands for: the text, and what it reads as in JSON, such as 42.
---@param value string
---@return string[] JSON texts
function partition.readings(value)
  local parsed = json.parse(value)
  if parsed == nil or json.kind(parsed) then
    return { json.quote(value) }
  end
  return { json.quote(value), normalize(value:match("^%s*(.-)%s*$")) }
end

---@param key string
---@param readings string[]
---@return boolean
function partition.starts_with(key, readings)
  local first = json.raw(json.parse(key), 1)
  return first ~= nil and (first == readings[1] or first == readings[2])
end

---Which of `count` shards has this key, from 1. The hash is FNV-1a, and must never change.
---@param key string
---@param count integer
---@return integer
function partition.shard(key, count)
  local hash = 0xcbf29ce484222325
  for i = 1, #key do
    hash = (hash ~ key:byte(i)) * 0x100000001b3
  end
  return ((hash ~ hash >> 32) & 0x7FFFFFFF) % count + 1
end

return partition

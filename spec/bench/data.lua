-- Seeded order lines for the benchmarks, with the variety of real ones: nested objects, arrays, numbers and free text.
local data = {}

local WORDS = {}
for word in ("alpha beta gamma crate pallet north south express fragile gift wrap door back a of"):gmatch("%S+") do
  WORDS[#WORDS + 1] = word
end

local function words(count)
  local list = {}
  for i = 1, count do
    list[i] = WORDS[math.random(#WORDS)]
  end
  return table.concat(list, " ")
end

local function history()
  local events = {}
  for i = 1, math.random(2, 4) do
    local at = ("2026-%02d-%02dT13:05:09Z"):format(math.random(12), math.random(28))
    events[i] = ('{"At":"%s","State":"%s","By":%d}'):format(at, words(1), math.random(99999))
  end
  return table.concat(events, ",")
end

local function details(note_words)
  return (
    ',"Quantity":%d,"Price":%d.%d9,"Paid":%s,"Created":"2026-09-19T13:05:09.123Z",'
    .. '"Address":{"Street":"%s","City":"%s","Zip":"%d"},"Tags":["%s","%s","%s"],"History":[%s],"Note":"%s"'
  ):format(
    math.random(50),
    math.random(999),
    math.random(9),
    math.random(2) == 1,
    words(3),
    words(1),
    math.random(99999),
    words(1),
    words(1),
    words(1),
    history(),
    words(note_words + math.random(note_words // 3 + 1))
  )
end

local SYSTEM = ',"_rid":"q1dAAJ3kR0w%011dA==","_self":"dbs/q1dAAA==/colls/q1dAAJ3kR0w=/docs/q1dAAJ3kR0w%011dA==/",'
  .. '"_etag":"\\"6201d95e-0000-0100-0000-%012x\\"","_attachments":"attachments/","_ts":%d'

-- Iterates over documents as EF 10 wrote them, about 1 KB each once they have their system properties. Options:
-- count, affected (a share), partitions (default: one for each document), entities, note_words (0 for tiny
-- documents), sku (what each begins with) and exported (with system properties).
function data.documents(options)
  math.randomseed(options.count)
  local pool, n = {}, 0
  for i = 1, options.note_words == 0 and 0 or math.min(options.count, 5000) do
    pool[i] = details(options.note_words or 48)
  end
  return function()
    n = n + 1
    if n > options.count then
      return nil
    end
    local sku = (options.sku or "sku") .. (math.random() < options.affected and "#" or "-") .. math.random(99999)
    return ('{"id":"o-%d|%s","TenantId":"t%d","$type":"OrderLine%s","OrderId":"o-%d","Sku":"%s"%s%s}'):format(
      n,
      sku:gsub("#", "^23"),
      options.partitions and math.random(options.partitions) or n,
      options.entities and math.random(options.entities) or "",
      n,
      sku,
      pool[1] and pool[math.random(#pool)] or "",
      options.exported and SYSTEM:format(n, n, n, 1790000000 + n) or ""
    )
  end
end

-- Writes them as JSON Lines.
function data.write(path, options)
  local file <close> = assert(io.open(path, "wb"))
  for text in data.documents(options) do
    assert(file:write(text, "\n"))
  end
  return path
end

return data

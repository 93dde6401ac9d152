-- A container's partition key ranges: { id, min, max, parents }, in order, covering every hash.
local keys = require("spec.simulator.keys")
local refuse = require("spec.simulator.reply").refuse
local settings = require("spec.simulator.settings")

local Ranges = {}
Ranges.__index = Ranges

function Ranges.bound_text(hash)
  return hash == 0 and "" or hash == keys.SPACE and "FF" or ("%08X"):format(hash)
end

function Ranges.parse_bound(text)
  if type(text) ~= "string" or text:find("[^0-9A-F]") then
    refuse(400, "An effective partition key must be upper-case hexadecimal.")
  end
  return tonumber((text .. "00000000"):sub(1, 8), 16)
end

function Ranges:make(min, max, ...)
  local range = { id = tostring(self.made), min = min, max = max, parents = {}, lineage = {} }
  for _, parent in ipairs({ ... }) do
    for id in pairs(parent.lineage) do
      range.parents[#range.parents + 1] = not range.lineage[id] and id or nil
      range.lineage[id] = true
    end
  end
  table.sort(range.parents, function(a, b)
    return tonumber(a) < tonumber(b)
  end)
  range.lineage[range.id] = true
  self.made = self.made + 1
  return range
end

function Ranges.new(count)
  local self = setmetatable({ live = {}, gone = {}, made = 0, stale_reads = 0 }, Ranges)
  for i = 1, count do
    self.live[i] = self:make(keys.SPACE * (i - 1) // count, keys.SPACE * i // count)
  end
  return self
end

function Ranges:holding(hash)
  local live = self.live
  for i = 1, #live do
    if hash < live[i].max then
      return live[i]
    end
  end
end

-- The live range with this id, and its position.
function Ranges:get(id)
  for position, range in ipairs(self.live) do
    if range.id == id then
      return range, position
    end
  end
  refuse(410, "The requested partition key range is gone.", 1002)
end

function Ranges:retire(position, count)
  self.earlier, self.stale_reads = table.move(self.live, 1, #self.live, 1, {}), settings.stale_range_reads or 0
  for _ = 1, count do
    table.insert(self.gone, table.remove(self.live, position))
  end
end

-- Halves the given range, or a random one.
function Ranges:split(id)
  local parent, position = self:get(id or self.live[math.random(#self.live)].id)
  local middle = (parent.min + parent.max) // 2
  if middle > parent.min then
    self:retire(position, 1)
    table.insert(self.live, position, self:make(parent.min, middle, parent))
    table.insert(self.live, position + 1, self:make(middle, parent.max, parent))
  end
end

-- Joins the given range, or a random one, to the next; the last range joins the one before it.
function Ranges:merge(id)
  local _, position = self:get(id or self.live[math.random(#self.live)].id)
  position = math.min(position, #self.live - 1)
  if position > 0 then
    local left, right = self.live[position], self.live[position + 1]
    self:retire(position, 2)
    table.insert(self.live, position, self:make(left.min, right.max, left, right))
  end
end

-- What a new read of the pkranges feed shows. It can lag behind a split, and can list parents beside children.
function Ranges:listed()
  if self.stale_reads > 0 then
    self.stale_reads = self.stale_reads - 1
    return self.earlier
  end
  local listed = settings.list_parents and table.move(self.gone, 1, #self.gone, 1, {}) or {}
  return table.move(self.live, 1, #self.live, #listed + 1, listed)
end

return Ranges

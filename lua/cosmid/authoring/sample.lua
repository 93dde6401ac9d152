-- A bounded sample of documents. Each label has its own reservoir, so common documents cannot crowd out rare ones.
local json = require("cosmid.native.json")

local sample = {}

local PER_LABEL, MAX_LABELS, MAX_BYTES = 32, 3000, 16 << 20
local MAX_VALUE = 8192 -- bytes of JSON; no longer value fits in an id

---@class cosmid.Sample
---@field documents cosmid.Document[] those of the finished passes, each once
---@field private is_kept table<string, boolean>
---@field private reservoirs table<string, { seen: integer }>
---@field private order table[]
---@field private bytes integer
---@field private random integer
local Sample = {}
Sample.__index = Sample

---@return cosmid.Sample
function sample.new()
  return setmetatable({ documents = {}, is_kept = {}, reservoirs = {}, order = {}, bytes = 0, random = 1 }, Sample)
end

---@param doc cosmid.Document an object
---@return string text without the long values
local function slim(doc)
  local edits = {}
  for i = 1, json.size(doc) > MAX_VALUE and json.count(doc) or 0 do
    if #json.raw(doc, i) > MAX_VALUE then
      local value = json.get(doc, i)
      table.move({ json.name(doc, i), json.kind(value) == "object" and slim(value) }, 1, 2, #edits + 1, edits)
    end
  end
  return edits[1] and json.splice(doc, edits) or json.text(doc)
end

---@param label string
---@param doc cosmid.Document
function Sample:offer(label, doc)
  local reservoir = self.reservoirs[label]
  if not reservoir and #self.order == MAX_LABELS then
    return
  elseif not reservoir then
    reservoir = { seen = 0 }
    self.reservoirs[label], self.order[#self.order + 1] = reservoir, reservoir
  end
  reservoir.seen = reservoir.seen + 1
  -- A generator of its own gives the same file for the same export.
  self.random = self.random * 6364136223846793005 + 1442695040888963407
  local slot = #reservoir < PER_LABEL and #reservoir + 1 or (self.random >> 24) % reservoir.seen + 1
  if slot <= PER_LABEL and self.bytes < (slot == 1 and 2 * MAX_BYTES or MAX_BYTES) then
    local kept = slim(doc)
    self.bytes, reservoir[slot] = self.bytes + #kept - #(reservoir[slot] or ""), kept
  end
end

---Ends a pass: what it picked joins `documents`.
function Sample:settle()
  for _, reservoir in ipairs(self.order) do
    for _, kept in ipairs(reservoir) do
      self.documents[#self.documents + 1] = not self.is_kept[kept] and json.parse(kept) or nil
      self.is_kept[kept] = true
    end
  end
  self.reservoirs, self.order, self.bytes = {}, {}, 0
end

return sample

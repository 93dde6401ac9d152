-- Session tokens: the newest write seen in each range, so that a replica that lags cannot answer for it.
-- A token is `range:version#lsn`, with `#region=lsn` for each region of a multi-write account.
local sorted_keys = require("cosmid.text").sorted_keys

local session = {}

---@alias cosmid.Vector table<string, integer> `version` and `lsn`, and an LSN by region

---@class cosmid.Session
---@field private ranges table<string, cosmid.Vector>
local Session = {}
Session.__index = Session

---@param tokens? string as `Session:text` gave them
---@return cosmid.Session
function session.new(tokens)
  local self = setmetatable({ ranges = {} }, Session)
  self:absorb(tokens)
  return self
end

---@param vector cosmid.Vector
---@param name string
---@param value? string|integer
local function raise_to(vector, name, value)
  local number = math.tointeger(value)
  if number and number > (vector[name] or math.mininteger) then
    vector[name] = number
  end
end

---@param tokens? string one or more, with commas between
function Session:absorb(tokens)
  while tokens and tokens ~= "" do
    local range, version, lsn, regions, rest = tokens:match("([^:, ]+):(%-?%d+)#?(%d*)([^,]*)(.*)")
    if not range then
      return
    end
    local vector = self.ranges[range] or {}
    self.ranges[range], tokens = vector, rest
    raise_to(vector, "version", version)
    raise_to(vector, "lsn", lsn)
    if regions ~= "" then
      for region, region_lsn in regions:gmatch("#(%d+)=(%-?%d+)") do
        raise_to(vector, region, region_lsn)
      end
    end
  end
end

---@param range string
---@param vector cosmid.Vector
---@return string
local function format(range, vector)
  local token = range .. ":" .. vector.version .. (vector.lsn and "#" .. vector.lsn or "")
  for _, name in ipairs(sorted_keys(vector)) do
    if tonumber(name) then
      token = ("%s#%s=%d"):format(token, name, vector[name])
    end
  end
  return token
end

---The token for reading a range. One that was split or merged into being has its parents' under its own id.
---Its own may come from a replica that lags, so it supersedes theirs only with a later version.
---@param range cosmid.Range
---@return string?
function Session:token_for(range)
  local own, merged = self.ranges[range.id], {}
  for _, id in ipairs({ range.id, table.unpack(range.parents) }) do
    local vector = self.ranges[id]
    if vector and not (own and own.version > vector.version) then
      for name, value in pairs(vector) do
        raise_to(merged, name, value)
      end
    end
  end
  return merged.version and format(range.id, merged)
end

---@return string
function Session:text()
  local tokens = {}
  for i, range in ipairs(sorted_keys(self.ranges)) do
    tokens[i] = format(range, self.ranges[range])
  end
  return table.concat(tokens, ",")
end

return session

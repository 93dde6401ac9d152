-- Which ids work. The service stores ids that it cannot read back, so cosmid must refuse them itself.
local ids = {}

local MAX_BYTES = 1023

ids.ESCAPED_CHARACTERS = { "/", "\\", "?", "#" }
ids.ESCAPE_SEQUENCES = { "^2F", "^5C", "^3F", "^23" }

---@param id string
---@return boolean
function ids.is_stranded(id)
  return id == "" or id:find("/", 1, true) ~= nil or id:find("\\", 1, true) ~= nil
end

---@param id string
---@return boolean
function ids.has_escape_sequence(id)
  for _, sequence in ipairs(ids.ESCAPE_SEQUENCES) do
    if id:find(sequence, 1, true) then
      return true
    end
  end
  return false
end

---Whether an id looks like a join of values that EF 10 would have escaped.
---@param id string
---@return boolean
function ids.is_raw_join(id)
  return id:find("|", 1, true) ~= nil and id:find("[/\\?#]") ~= nil
end

---Why a document must not be given this id.
---@param id string
---@param is_direct boolean whether the app connects in Direct mode
---@return string? reason a code from cosmid.reasons
function ids.problem(id, is_direct)
  if ids.is_stranded(id) then
    return id == "" and "empty" or "slash"
  elseif #id > MAX_BYTES then
    return "too_long"
  elseif is_direct then
    return nil
  end
  local breaks_urls = id:find("[#%c]") or id:find("[? ]", -1) or id:find("%%%x%x")
  return breaks_urls and "gateway" or nil
end

return ids

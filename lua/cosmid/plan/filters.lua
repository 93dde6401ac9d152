-- The conditions that let the server leave out documents whose ids cannot change.
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local queries = require("cosmid.cosmos.queries")

local filters = {}

---The ids that `codec.is_marked` is true of.
---@return string condition
---@return table<string, any> parameters
function filters.marked()
  local parameters = {}
  local raw = queries.id_contains(ids.ESCAPED_CHARACTERS, parameters, "@c")
  local escaped = queries.id_contains(ids.ESCAPE_SEQUENCES, parameters, "@s")
  return ('%s OR %s OR c.id = ""'):format(raw, escaped), parameters
end

---The documents that, by their looks alone, EF wrote in a format other than the target's.
---@param model cosmid.Model
---@return string condition
---@return table<string, any> parameters
---@return fun(doc: cosmid.Document): boolean is_met the same, for where the server cannot filter
function filters.foreign(model)
  local needles, parameters = { table.unpack(ids.ESCAPE_SEQUENCES) }, {}
  if model.oldest < 9 then
    table.insert(needles, "|") -- the type may be in front, from a discriminator field of the app's own
  elseif model.oldest < 10 then
    table.insert(needles, "^|") -- EF 10 stopped escaping a single value
  end
  local tests = { queries.id_contains(needles, parameters, "@s") }
  if model.escapes then
    local raw = queries.id_contains(ids.ESCAPED_CHARACTERS, parameters, "@c")
    table.insert(tests, ('(CONTAINS(c.id, "|") AND (%s))'):format(raw))
  end
  if model.oldest < 9 then
    table.insert(tests, "IS_DEFINED(c.Discriminator)")
  end
  local function is_met(doc)
    local id = json.get(doc, "id")
    for _, needle in ipairs(needles) do
      if id:find(needle, 1, true) then
        return true
      end
    end
    return model.escapes and ids.is_raw_join(id) or model.oldest < 9 and json.raw(doc, "Discriminator") ~= nil
  end
  return table.concat(tests, " OR "), parameters, is_met
end

return filters

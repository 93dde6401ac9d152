-- Pieces of the SQL that cosmid sends. Values go in as parameters, and names as quoted strings.
local json = require("cosmid.native.json")

local queries = {}

---The condition that the id holds one of the needles.
---@param needles string[]
---@param parameters table<string, any> gains the needles
---@param prefix string of their names there
---@return string
function queries.id_contains(needles, parameters, prefix)
  local tests = {}
  for i, needle in ipairs(needles) do
    tests[i], parameters[prefix .. i] = ("CONTAINS(c.id, %s%d)"):format(prefix, i), needle
  end
  return table.concat(tests, " OR ")
end

---@param path string[]
---@return string
function queries.property(path)
  local steps = {}
  for i, name in ipairs(path) do
    steps[i] = "[" .. json.quote(name) .. "]"
  end
  return "c" .. table.concat(steps)
end

---@param wanted string[]
---@return cosmid.Query
function queries.for_ids(wanted)
  local names, parameters = {}, {}
  for i, id in ipairs(wanted) do
    names[i] = "@id" .. i
    parameters[names[i]] = id
  end
  return { text = ("SELECT * FROM c WHERE c.id IN (%s)"):format(table.concat(names, ",")), parameters = parameters }
end

return queries

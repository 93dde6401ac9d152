-- Pieces of the SQL that cosmid sends. Values go in as parameters, and names as quoted strings.
local json = require("cosmid.native.json")

local queries = {}

---@param needles string[]
---@return string condition
---@return table<string, any> parameters
function queries.id_contains(needles)
  local tests, parameters = {}, {}
  for i, needle in ipairs(needles) do
    tests[i], parameters["@s" .. i] = ("CONTAINS(c.id, @s%d)"):format(i), needle
  end
  return table.concat(tests, " OR "), parameters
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

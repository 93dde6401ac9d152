-- A script's queries. The service answers for each range, page by page, so some clauses need merging on this side.
local failure = require("cosmid.failure")
local feed = require("cosmid.cosmos.feed")
local json = require("cosmid.native.json")

local query = {}

local AGGREGATES = { "COUNT", "SUM", "AVG", "MIN", "MAX" }
local RIGHT_IN_ONE_PARTITION = { "ORDER BY", "DISTINCT", "OFFSET" }

---The query in capitals and with single spaces, without its strings and comments.
---@param sql string
---@return string
local function outline(sql)
  local kept, at = {}, 1
  sql = sql:gsub("\\.", "")
  while at <= #sql do
    local skipped = sql:match('^"[^"]*"', at) or sql:match("^'[^']*'", at) or sql:match("^%-%-[^\n]*", at)
    local word = skipped or sql:match("^.[^\"'-]*", at)
    kept[#kept + 1], at = skipped and " " or word, at + #word
  end
  return (table.concat(kept):upper():gsub("%s+", " "):gsub("^ ", ""))
end

---@param words string an outline
---@param is_one_partition boolean
---@return string? clause one whose results would come in parts
local function unmergeable(words, is_one_partition)
  for _, name in ipairs(AGGREGATES) do
    if words:find("%f[%w_.@]" .. name .. " ?%(") then
      return name
    end
  end
  for _, clause in ipairs(is_one_partition and {} or RIGHT_IN_ONE_PARTITION) do
    if words:find("%f[%w_.@]" .. clause .. "%f[^%w_]") then
      return clause
    end
  end
  return words:match("%f[%w_.@]GROUP BY%f[^%w_]")
end

---@param selection string an outline, from after its SELECT and TOP
---@return boolean
local function selects_documents(selection)
  local after = selection:match("^%* ?FROM [%w_]+(.*)") or select(2, selection:match("^VALUE ([%w_]+) FROM %1(.*)"))
  return after ~= nil and not (after:find("^[%w_.[]") or after:find("^ IN "))
end

---Iterates over results that are not whole documents, and so cannot be read again by `_rid`.
---@param container cosmid.Container
---@param request cosmid.Query
---@return fun(): any
local function values(container, request)
  local next_page, items, at = feed.pages(container, request), {}, 0
  return function()
    while at == #items do
      local page = next_page()
      if not page then
        return nil
      end
      local body = json.parse(page.body)
      items, at = json.kind(body) and json.get(body, "Documents"), 0
      if json.kind(items) ~= "array" then
        failure.raise("the server's reply is not a page of results")
      elseif json.has_wide_number(items) then
        failure.raise("a result holds a number of 2^63 or more, which the query may have rounded. SELECT * is exact")
      end
    end
    at = at + 1
    return items[at]
  end
end

---@param next_value fun(): any
---@return fun(): integer?
local function summed(next_value)
  return function()
    local total = 0
    for count in next_value do
      total = total + count
    end
    return total
  end
end

---@param next_value fun(): any
---@param left integer
---@return fun(): any
local function limited(next_value, left)
  return function()
    left = left - 1
    if left < 0 then
      return nil
    end
    return next_value()
  end
end

---The number in a query's TOP, which each range applies for itself.
---@param top string
---@param parameters table<string, any>
---@return integer
local function top_count(top, parameters)
  for name, value in pairs(parameters) do
    top = name:upper() == top and value or top
  end
  return math.tointeger(tonumber(top)) or failure.raise("query: TOP needs an integer")
end

---@param container cosmid.Container
---@param request cosmid.Query
---@param unmerged? boolean the caller merges what the ranges and pages give
---@return fun(): any
function query.results(container, request, unmerged)
  local words = outline(request.text or "SELECT * FROM c")
  local top, rest = words:match("^SELECT TOP (@?[%w_]+) ?(.*)")
  rest = rest or words:match("^SELECT ?(.*)") or words
  local next_value = selects_documents(rest) and feed.documents(container, request) or values(container, request)
  if unmerged then
    return next_value
  end
  local counted = rest:match("^VALUE COUNT ?%b() ?(FROM .*)")
  local clause = unmergeable(counted or rest, request.key ~= nil)
  if clause then
    failure.raise(
      "query: the service answers %s in parts, which cosmid does not merge. Do it in Lua, or pass unmerged = true",
      clause
    )
  elseif counted then
    return limited(summed(next_value), 1)
  end
  return top and limited(next_value, top_count(top, request.parameters or {})) or next_value
end

return query

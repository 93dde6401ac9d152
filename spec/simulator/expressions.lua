-- SQL expressions as closures. A node is { eval, cost }, where eval(document) gives a value, or nil for undefined.
-- It may also have `constant`, `raw` (a function that gives a path's JSON text), `is_id`, and `ids`: a list that
-- holds the id of every document for which the node is true.
local json = require("spec.simulator.json")

local expressions = {}

function expressions.constant(value)
  local function eval()
    return value
  end
  return { eval = eval, cost = 0, constant = true }
end

-- `text_of` gives a document's whole text; only system properties need that.
function expressions.path(path, text_of)
  local whole = #path == 0 or path[1]:find("^_")
  local function raw(document)
    return json.at(whole and text_of(document) or document.head, path)
  end
  local function eval(document)
    local text = raw(document)
    return text and json.value(text)
  end
  local function id(document)
    return document.id
  end
  local is_id = #path == 1 and path[1] == "id"
  return { eval = is_id and id or eval, cost = is_id and 0 or 1, raw = raw, is_id = is_id }
end

local function type_of(value)
  return json.is_array(value) and "array" or type(value)
end

local function same(a, b)
  if type(a) ~= "table" or type_of(a) ~= type_of(b) then
    return a == b
  end
  for key, value in pairs(a) do
    if not same(value, b[key]) then
      return false
    end
  end
  for key in pairs(b) do
    if a[key] == nil then
      return false
    end
  end
  return true
end

local function ordered(test)
  return function(a, b)
    if type(a) == "string" or type(a) == "number" then
      return test(a, b)
    end
  end
end

local function differ(a, b)
  return not same(a, b)
end

-- stylua: ignore
expressions.COMPARISONS = {
  ["="] = same,
  ["!="] = differ,
  ["<>"] = differ,
  ["<"] = ordered(function(a, b) return a < b end),
  [">"] = ordered(function(a, b) return a > b end),
  ["<="] = ordered(function(a, b) return a <= b end),
  [">="] = ordered(function(a, b) return a >= b end),
}

-- Values of different types compare as undefined, so `!=` does not find them either.
function expressions.compare(operator, left, right)
  local test, first, second = expressions.COMPARISONS[operator], left.eval, right.eval
  local function eval(document)
    local a, b = first(document), second(document)
    if a ~= nil and type_of(a) == type_of(b) then
      return test(a, b)
    end
  end
  local id = operator == "=" and (left.is_id and right or right.is_id and left)
  return { eval = eval, cost = left.cost + right.cost, ids = id and id.constant and { id.eval() } or nil }
end

-- `decisive` is the value that settles the result: false for AND, true for OR.
local function junction(nodes, decisive)
  local tests, cost = {}, 0
  -- Tests that need no parsing of the document go first.
  for _, node in ipairs(nodes) do
    table.insert(tests, node.cost == 0 and 1 or #tests + 1, node.eval)
    cost = cost + node.cost
  end
  local function eval(document)
    local result = not decisive
    for i = 1, #tests do
      local value = tests[i](document)
      if value == decisive then
        return decisive
      elseif value ~= not decisive then
        result = nil
      end
    end
    return result
  end
  return { eval = eval, cost = cost }
end

function expressions.all(nodes)
  local result = junction(nodes, false)
  for _, node in ipairs(nodes) do
    result.ids = result.ids or node.ids
  end
  return result
end

function expressions.any(nodes)
  local result, ids = junction(nodes, true), {}
  for _, node in ipairs(nodes) do
    if not node.ids then
      return result
    end
    table.move(node.ids, 1, #node.ids, #ids + 1, ids)
  end
  result.ids = ids
  return result
end

function expressions.negate(node)
  local function eval(document)
    local value = node.eval(document)
    if type(value) == "boolean" then
      return not value
    end
  end
  return { eval = eval, cost = node.cost }
end

local function contains(values, wanted)
  for _, value in ipairs(values) do
    if same(value, wanted) then
      return true
    end
  end
  return false
end

-- Is the node's value one of these values?
function expressions.among(node, values)
  local set, get = {}, node.eval
  for _, value in ipairs(values) do
    set[value] = true
  end
  local function eval(document)
    local value = get(document)
    if value ~= nil then
      return set[value] or type(value) == "table" and contains(values, value)
    end
  end
  return { eval = eval, cost = node.cost, ids = node.is_id and values or nil }
end

local function on_strings(test)
  return function(a, b)
    if type(a) == "string" and type(b) == "string" then
      return test(a, b)
    end
  end
end

-- stylua: ignore
local FUNCTIONS = {
  CONTAINS = { 2, on_strings(function(text, part) return text:find(part, 1, true) ~= nil end) },
  STARTSWITH = { 2, on_strings(function(text, part) return text:sub(1, #part) == part end) },
  ARRAY_CONTAINS = { 2, function(values, value) if json.is_array(values) then return contains(values, value) end end },
  IS_DEFINED = { 1, function(value) return value ~= nil end },
  IS_NULL = { 1, function(value) return value == json.null end },
  IS_STRING = { 1, function(value) return type(value) == "string" end },
}

-- A call of a built-in function, or nil if there is none with this name and number of arguments.
function expressions.call(name, arguments)
  local arity, apply = table.unpack(FUNCTIONS[name] or {})
  if arity ~= #arguments then
    return nil
  end
  local left, right = arguments[1], arguments[2] or expressions.constant(nil)
  local first, second = left.eval, right.eval
  if name == "ARRAY_CONTAINS" and left.constant and json.is_array(first()) then
    return expressions.among(right, first())
  elseif name == "CONTAINS" and left.is_id and right.constant and type(second()) == "string" then
    -- A filtered scan runs this several times for every document.
    local part, find = second(), string.find
    local function eval(document)
      return find(document.id, part, 1, true) ~= nil
    end
    return { eval = eval, cost = 0 }
  end
  local function eval(document)
    return apply(first(document), second(document))
  end
  return { eval = eval, cost = left.cost + right.cost }
end

return expressions

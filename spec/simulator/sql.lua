-- A parser for a small part of the query language. Whatever it does not know is a 400.
local lpeg = require("lpeg")
local expressions = require("spec.simulator.expressions")
local json = require("spec.simulator.json")
local refuse = require("spec.simulator.reply").refuse

local sql = {}

local MAX_QUERY_BYTES = 512 * 1024

local C, P, R, S = lpeg.C, lpeg.P, lpeg.R, lpeg.S
local space, digits = S(" \t\r\n") ^ 0, R("09") ^ 1
local word = (R("az", "AZ") + "_") * (R("az", "AZ", "09") + "_") ^ 0
local number = P("-") ^ -1 * digits * ("." * digits) ^ -1 * (S("eE") * S("+-") ^ -1 * digits) ^ -1
local function quoted(quote)
  return quote * ("\\" * P(1) + (1 - P(quote))) ^ 0 * quote
end
local token = P("@") ^ -1 * word + number + quoted('"') + quoted("'") + "!=" + "<>" + "<=" + ">=" + S("=<>()[]{},.*:")
local tokenizer = space * lpeg.Ct((C(token) * space) ^ 0) * -1

local LITERALS = { TRUE = true, FALSE = false, NULL = json.null }

-- These cannot follow a dot: c.value is a syntax error, and c["value"] is not.
local RESERVED = {}
for name in
  ([[AND ARRAY AS ASC BETWEEN BY DESC DISTINCT ESCAPE EXISTS FALSE FROM GROUP IN JOIN LEFT LIKE LIMIT NOT NULL OFFSET
  OR ORDER RIGHT SELECT TOP TRUE UDF UNDEFINED VALUE WHERE]]):gmatch("%u+")
do
  RESERVED[name] = true
end

local Parser = {}
Parser.__index = Parser

function Parser:fail()
  refuse(400, ("Syntax error, incorrect syntax near '%s'."):format(self.tokens[self.at] or "end of file"))
end

-- Moves past these tokens if they come next.
function Parser:accept(...)
  for i = 1, select("#", ...) do
    if (self.tokens[self.at + i - 1] or ""):upper() ~= select(i, ...) then
      return false
    end
  end
  self.at = self.at + select("#", ...)
  return true
end

function Parser:expect(text)
  return self:accept(text) or self:fail()
end

-- The next token if it fits the Lua pattern.
function Parser:take(pattern)
  local text = self.tokens[self.at]
  if text and text:find(pattern) and not RESERVED[text:upper()] then
    self.at = self.at + 1
    return text
  end
end

function Parser:name()
  return self:take("^[%a_]") or self:fail()
end

function Parser:separated(separator, item)
  local items = {}
  repeat
    items[#items + 1] = item(self)
  until not self:accept(separator)
  return items
end

function Parser:string(text)
  local inner = text:sub(2, -2):gsub("\\?[\"'\\]", { ['"'] = '\\"', ["\\'"] = "'" })
  return json.decode('"' .. inner .. '"') or self:fail()
end

-- Constants up to a closing bracket. An undefined one matches nothing, so it is left out.
function Parser:values(closing)
  local values = json.array({})
  for _, node in ipairs(self:separated(",", self.operand)) do
    if not node.constant then
      self:fail()
    end
    values[#values + 1] = node.eval()
  end
  self:expect(closing)
  return values
end

function Parser:path(root)
  local path = {}
  self.roots[root] = true
  while true do
    if self:accept(".") then
      path[#path + 1] = self:name()
    elseif self:accept("[") then
      local index = self:operand()
      path[#path + 1] = index.constant and type(index.eval()) == "string" and index.eval() or self:fail()
      self:expect("]")
    else
      local node = expressions.path(path, self.text_of)
      node.name = path[#path] or root
      return node
    end
  end
end

function Parser:call(name)
  local arguments = self:separated(",", self.expression)
  self:expect(")")
  self.searches = self.searches or name == "CONTAINS"
  return expressions.call(name, arguments) or refuse(400, "The simulator does not know this call of " .. name .. ".")
end

function Parser:constant()
  local text = self:take("^[@\"'%d-]")
  if not text then
    local literal = LITERALS[(self.tokens[self.at] or ""):upper()]
    self.at = self.at + (literal == nil and 0 or 1)
    return literal ~= nil and expressions.constant(literal)
  elseif text:find("^@") then
    -- An unbound parameter is silently undefined.
    return expressions.constant(self.parameters[text])
  end
  return expressions.constant(tonumber(text) or self:string(text))
end

function Parser:operand()
  local constant = self:constant()
  if constant then
    return constant
  elseif self:accept("(") then
    local node = self:expression()
    self:expect(")")
    return node
  elseif self:accept("[") then
    return expressions.constant(self:accept("]") and json.array({}) or self:values("]"))
  end
  local name = self:name()
  return self:accept("(") and self:call(name:upper()) or self:path(name)
end

function Parser:comparison()
  if self:accept("NOT") then
    return expressions.negate(self:comparison())
  end
  local left = self:operand()
  if self:accept("IN", "(") then
    return expressions.among(left, self:values(")"))
  elseif self:accept("NOT", "IN", "(") then
    return expressions.negate(expressions.among(left, self:values(")")))
  end
  local operator = self:take("^[=!<>]")
  return operator and expressions.compare(operator, left, self:operand()) or left
end

function Parser:conjunction()
  local nodes = self:separated("AND", self.comparison)
  return nodes[2] and expressions.all(nodes) or nodes[1]
end

function Parser:expression()
  local nodes = self:separated("OR", self.conjunction)
  return nodes[2] and expressions.any(nodes) or nodes[1]
end

local function text_function(node)
  return node.raw
    or function(document)
      local value = node.eval(document)
      return value ~= nil and json.encode(value) or nil
    end
end

function Parser:column()
  local node = self:expression()
  return { name = self:accept("AS") and self:name() or node.name, text = text_function(node) }
end

-- A function that builds one result object, without the members that are undefined.
function Parser:columns()
  local columns, seen, unnamed = self:separated(",", self.column), {}, 0
  for _, column in ipairs(columns) do
    unnamed = unnamed + (column.name and 0 or 1)
    column.label = json.encode(column.name or "$" .. unnamed) .. ":"
    seen[column.label] = not seen[column.label]
      or refuse(400, "The property name " .. column.label .. " is used twice.")
  end
  return function(document)
    local members = {}
    for _, column in ipairs(columns) do
      local text = column.text(document)
      members[#members + 1] = text and column.label .. text
    end
    return "{" .. table.concat(members, ",") .. "}"
  end
end

function Parser:selection(query)
  if self:accept("TOP") then
    local top = self:constant() or self:fail()
    query.top = math.type(top.eval()) == "integer" and top.eval() >= 0 and top.eval() or self:fail()
  end
  if self:accept("*") then
    query.project = self.text_of
  elseif self:accept("VALUE", "COUNT", "(", "1", ")") then
    query.count_format = "%d"
  elseif self:accept("VALUE", "[", "{", '"ITEM"', ":", "COUNT", "(", "1", ")", "}", "]") then
    -- A query plan tells the SDK to count each range in this form.
    query.count_format = '[{"item":%d}]'
  else
    query.project = self:accept("VALUE") and text_function(self:expression()) or self:columns()
  end
end

function Parser:query()
  local query = {}
  self:expect("SELECT")
  self:selection(query)
  self:expect("FROM")
  local source = self:name()
  local alias = self:accept("AS") and self:name() or self:take("^[%a_]") or source
  if self:accept("WHERE") then
    local condition = self:expression()
    query.filter, query.ids, query.searches = condition.eval, condition.ids, self.searches
  end
  if self.tokens[self.at] then
    self:fail()
  end
  self.roots[alias] = nil
  return next(self.roots) and refuse(400, "Identifier '" .. next(self.roots) .. "' could not be resolved.") or query
end

local function bind(list)
  local parameters = {}
  for _, parameter in ipairs(json.is_array(list) and list or refuse(400, "The parameters must be an array.")) do
    local name = type(parameter) == "table" and parameter.name
    if type(name) ~= "string" or not name:find("^@[%a_][%w_]*$") or parameters[name] ~= nil then
      refuse(400, "Each parameter needs a name of its own that starts with '@'.")
    end
    parameters[name] = parameter.value
  end
  return parameters
end

-- Compiles a request's query to { text, filter, ids, searches, top, and project or count_format }.
function sql.of_request(request, text_of)
  local body = json.decode(request.body)
  if request.headers["content-type"] ~= "application/query+json" then
    refuse(400, "A query's Content-Type must be application/query+json.")
  elseif type(body) ~= "table" or type(body.query) ~= "string" then
    refuse(400, "The request body must be a JSON object with a query.")
  elseif #body.query > MAX_QUERY_BYTES then
    refuse(400, "The SQL query text exceeded the maximum limit of 524288 characters.")
  end
  local tokens = tokenizer:match(body.query) or refuse(400, "Syntax error, invalid token.")
  local parameters = bind(body.parameters or json.array({}))
  local parser =
    setmetatable({ tokens = tokens, at = 1, parameters = parameters, roots = {}, text_of = text_of }, Parser)
  local query = parser:query()
  query.text = body.query
  return query
end

return sql

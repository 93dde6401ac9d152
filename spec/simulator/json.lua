-- Strict JSON that works on the original text, because cjson accepts bad input and rounds numbers.
local cjson = require("cjson")
local lpeg = require("lpeg")

local C, Cc, Cg, Cmt, Cp, Cs, Ct = lpeg.C, lpeg.Cc, lpeg.Cg, lpeg.Cmt, lpeg.Cp, lpeg.Cs, lpeg.Ct
local P, R, S, V = lpeg.P, lpeg.R, lpeg.S, lpeg.V

local json = { null = cjson.null, encode = cjson.encode }

local MAX_DEPTH = 128
lpeg.setmaxstack(8 * MAX_DEPTH)

local space = S(" \t\r\n") ^ 0
local comma, colon = space * "," * space, space * ":" * space
local digit, hex = R("09"), R("09", "af", "AF")
local plain = R(" \255") - S('"\\')
local ascii, tail = R(" \127") - S('"\\'), R("\x80\xBF")
local multibyte = R("\xC2\xDF") * tail
  + ("\xE0" * R("\xA0\xBF") + "\xED" * R("\x80\x9F") + R("\xE1\xEC", "\xEE\xEF") * tail) * tail
  + ("\xF0" * R("\x90\xBF") + "\xF4" * R("\x80\x8F") + R("\xF1\xF3") * tail) * tail * tail
local special = "\\" * (S('"\\/bfnrt') + "u" * hex * hex * hex * hex) + multibyte
local text_tail = ascii ^ 0 * ('"' + (special * ascii ^ 0) ^ 1 * '"')
local text = '"' * text_tail

local function list(item)
  return (item * space * ("," * space * item * space) ^ 0) ^ -1
end

-- The service refuses a number that no double holds, such as 1e400.
local function finite(_, after, number)
  return math.abs(tonumber(number)) < math.huge and after
end

local saw_long_number = false
local function note_long_number(_, after)
  saw_long_number = true
  return after
end

local whole = "0" + R("19") * digit ^ 0
local fraction = ("." * digit ^ 1) ^ -1
local exponent = S("eE") * S("+-") ^ -1 * digit ^ 1
local any_number = P("-") ^ -1 * whole * fraction * exponent ^ -1
local usual_number = P("-") ^ -1 * -digit ^ 19 * whole * fraction * -(digit + S("eE"))
local number = usual_number + Cmt(Cmt(C(any_number), finite), note_long_number)
local scalar = text + number + "true" + "false" + "null"

-- One rule for each level, so that the grammar itself enforces the nesting limit.
local levels = { "v1", ["v" .. MAX_DEPTH + 1] = V("scalar"), scalar = scalar, text = text }
for depth = 1, MAX_DEPTH do
  -- Strings are matched in place at the depths where most of them are, since a call costs as much as a short string.
  local name = depth <= 3 and text or V("text")
  local inner = name + V("v" .. depth + 1)
  levels["v" .. depth] = "{" * space * list(name * colon * inner) * "}" + "[" * space * list(inner) * "]" + V("scalar")
end
local checked_value = P(levels)

-- Skips a value of text that has been checked already.
local loose_text = '"' * (1 - S('"\\')) ^ 0 * ("\\" * P(1) * (1 - S('"\\')) ^ 0) ^ 0 * '"'
local nested = P({ S("{[") * ((1 - S('"{}[]')) ^ 1 + loose_text + V(1)) ^ 0 * S("}]") })
local skipped = loose_text + nested + (1 - S(",]} \t\r\n")) ^ 1

local function from_unit(digits)
  local unit = tonumber(digits, 16)
  return utf8.char(unit >= 0xD800 and unit <= 0xDFFF and 0xFFFD or unit)
end

local function from_pair(high, low)
  return utf8.char(0x10000 + (tonumber(high, 16) - 0xD800 << 10) + tonumber(low, 16) - 0xDC00)
end

local ESCAPES = { b = "\b", f = "\f", n = "\n", r = "\r", t = "\t", ['"'] = '"', ["\\"] = "\\", ["/"] = "/" }
local pair = "\\u" * C(S("dD") * S("89abAB") * 2) * "\\u" * C(S("dD") * R("cf", "CF") * 2)
local escape = pair / from_pair + "\\u" * C(4) / from_unit + "\\" * C(1) / ESCAPES
local string_value = '"' * (C(plain ^ 0) * '"' + Cs((plain ^ 1 + escape) ^ 0) * '"')

local ARRAY = {}

function json.is_array(value)
  return getmetatable(value) == ARRAY
end

function json.array(items)
  return setmetatable(items, ARRAY)
end

local decoder = P({
  string_value
    + any_number / tonumber
    + "true" * Cc(true)
    + "false" * Cc(false)
    + "null" * Cc(json.null)
    + "[" * space * (Ct(list(V(1))) / json.array) * "]"
    + "{" * space * lpeg.Cf(Ct("") * list(Cg(string_value * colon * V(1))), rawset) * "}",
})
local whole_value = space * checked_value * space * -1

-- The Lua value of text that is known to be valid. Integers keep all 64 bits.
function json.value(raw)
  return decoder:match(raw)
end

-- The Lua value of any text, or nil if that is not JSON.
function json.decode(source)
  if whole_value:match(source) then
    return decoder:match(source, (source:find("%S")))
  end
end

local elements = space * "[" * space * Ct(list(C(checked_value))) * "]" * space * -1

-- The text of each element of an array, or nil if this is not one.
function json.elements(source)
  return elements:match(source)
end

local member = Ct(Cg(Cp(), "from") * Cg(string_value, "name") * colon * Cg(C(skipped), "raw") * Cg(Cp(), "after"))
local members = "{" * space * Ct(list(member))

-- The members of a valid object, each as { name, raw, from, after }.
function json.members(source)
  return members:match(source)
end

local function member_finder(name)
  local escaped = #('"' * plain ^ 0 * "\\") * Cmt(string_value, function(_, _, found)
    return found == name
  end)
  local wanted = name:find('["\\]') and escaped or P('"' .. name .. '"') + escaped
  return "{" * space * (-wanted * loose_text * colon * skipped * comma) ^ 0 * wanted * colon * C(skipped)
end

local finders = setmetatable({}, {
  __index = function(cache, name)
    cache[name] = member_finder(name)
    return cache[name]
  end,
})

-- The text found by following path[first], path[first + 1]... into valid JSON. It reads no further than it must.
function json.at(raw, path, first)
  for i = first or 1, #path do
    if not raw then
      return nil
    end
    raw = finders[path[i]]:match(raw)
  end
  return raw
end

local function round(literal)
  if literal:find("^%-?%d+$") and math.type(tonumber(literal)) == "float" then
    return ("%.17g"):format(tonumber(literal))
  end
  return literal
end
local rounder = Cs((loose_text + any_number / round + 1) ^ 0)

-- Turns the integers that do not fit in 64 signed bits into doubles, as the query engine does.
function json.round(source)
  return rounder:match(source)
end

local function document_pattern(names)
  local picked = P(false)
  for _, name in ipairs(names) do
    picked = picked + P('"' .. name .. '"') * colon * Cg(C(V("value")), "." .. name)
  end
  local usual = '"' * (ascii - "_") * ascii ^ 0 * '"'
  local any = picked + (usual + text * Cg(Cc(true), "unusual")) * colon * (text + V("value"))
  return Ct(Cg(Cp(), "from") * "{" * space * list(any) * Cg(Cp(), "close") * "}")
end

local function batch_pattern(document)
  local function field(name)
    return P('"' .. name .. '"') * colon * Cg(#text * string_value, name)
  end
  local known = field("operationType") + field("id") + field("ifMatch") + field("ifNoneMatch")
  local body = '"resourceBody"' * colon * Cg(document, "resourceBody")
  local operation = Ct("{" * space * list(body + known + text * colon * V("value")) * "}")
  return "[" * space * Ct(list(operation)) * "]"
end

local function scanner(pattern)
  local grammar = P({ space * pattern * space * -1, value = checked_value })
  return function(source)
    saw_long_number = false
    local result = grammar:match(source)
    return result, saw_long_number
  end
end

local scanners = {}

-- Two functions that check a request body in one pass: `document` and `batch`. Each returns nil for bad JSON, and
-- says second whether it saw a number that a query might round. A document comes back as { from, close }, with the
-- text of the top-level members in `names` under "." .. name. It is `unusual` if any other member's name is not
-- plain ASCII, or starts with "_".
function json.scanners(names)
  local key = table.concat(names, "\0")
  if not scanners[key] then
    local document = document_pattern(names)
    scanners[key] = { document = scanner(document), batch = scanner(batch_pattern(document)) }
  end
  return scanners[key]
end

return json

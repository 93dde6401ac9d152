-- Seeded properties of the scanner, the splicer and the id codec. The oracles here share no code with them.
local cjson = require("cjson")
local codec = require("cosmid.native.codec")
local json = require("cosmid.native.json")
local lpeg = require("lpeg")

local random = math.random

local function pick(list)
  return list[random(#list)]
end

local function several(most, make, separator)
  local items = {}
  for i = 1, random(0, most) do
    items[i] = make(i)
  end
  return table.concat(items, separator)
end

-- RFC 8259, but for UTF-8.
local GRAMMAR = require("re").compile(
  [[
  text   <- value !.
  value  <- %ws (object / array / string / number / 'true' / 'false' / 'null') %ws
  object <- '{' (member (',' member)* / %ws) '}'
  member <- %ws string %ws ':' value
  array  <- '[' (value (',' value)* / %ws) ']'
  string <- '"' ('\' (["\/bfnrt] / 'u' %x %x %x %x) / !["\] !%control .)* '"'
  number <- '-'? ('0' / [1-9] [0-9]*) ('.' [0-9]+)? ([eE] [+-]? [0-9]+)?
]],
  { ws = lpeg.S(" \t\r\n") ^ 0, control = lpeg.R("\0\31") }
)

local function is_valid(text)
  return utf8.len(text) ~= nil and GRAMMAR:match(text) ~= nil
end

-- stylua: ignore
local PIECES = {
  "a", "id", " ", "é", "€", "😀", "\127", "{", "}", "[", "]", ",", ":", "'", ("long "):rep(7), ("x"):rep(61),
  '\\"', "\\\\", "\\\\\\\\", "\\/", "\\n", "\\b", "\\u0000", "\\u0069", "\\u00E9", "\\ud83d\\uDE00",
}
local SCALARS = { "0", "-0", "4.50", "1E-7", "1e+400", "-12", "18446744073709551615", "true", "false", "null" }

local function space()
  return pick({ "", "", "", "", " ", "\r\n\t", (" "):rep(40) })
end

local function random_string()
  return '"' .. several(6, function()
    return pick(PIECES)
  end) .. '"'
end

local random_value

-- Returns the text, and its members as { name =, value = } in JSON text.
local function random_container(is_object, depth)
  local members = {}
  local inside = several(5, function(i)
    members[i] = { name = is_object and random_string():sub(1, -2) .. i .. '"', value = random_value(depth + 1) }
    local label = is_object and members[i].name .. space() .. ":" .. space() or ""
    return space() .. label .. members[i].value .. space()
  end, ",")
  return (is_object and "{%s%s}" or "[%s%s]"):format(inside, space()), members
end

function random_value(depth)
  local kind = random(depth < 3 and 6 or 4)
  if kind > 4 then
    return (random_container(kind == 5, depth))
  end
  return kind > 2 and random_string() or pick(SCALARS)
end

local function members_of(text)
  local doc, members = assert(json.parse(text)), {}
  for i = 1, json.count(doc) do
    members[i] = json.name(doc, i) .. "=" .. json.raw(doc, i)
  end
  return table.concat(members, "\n")
end

local function property(name, rounds, check)
  it(name, function()
    for seed = 1, rounds do
      math.randomseed(seed)
      local ok, problem = pcall(check)
      if not ok then
        error(("seed %d: %s"):format(seed, tostring(problem)), 0)
      end
    end
  end)
end

local function same(expected, actual)
  if expected ~= actual then
    error(("expected %q, got %q"):format(tostring(expected), tostring(actual)), 2)
  end
end

describe("the JSON scanner", function()
  property("finds the exact text of each member, by position and by name", 1500, function()
    local text, members = random_container(random(4) > 1, 0)
    local doc = assert(json.parse(space() .. text .. space()))
    same(text, json.text(doc))
    same(#members, json.count(doc))
    for i, member in ipairs(members) do
      same(member.value, json.raw(doc, i))
      if member.name then
        same(cjson.decode(member.name), json.name(doc, i))
        same(member.value, json.raw(doc, cjson.decode(member.name)))
      end
    end
    same(nil, json.raw(doc, "absent"))
  end)

  local BYTES = '"\\{}[],:0-+.eEu tn\0\31\127\x80\xBF\xC0\xC2\xE0\xED\xA0\xF0\xF4\x90\xF5\xFF'

  property("accepts damaged text only where the grammar does", 2000, function()
    local text = random_container(random(2) == 1, 1)
    for _ = 1, 8 do
      local at, which = random(#text), random(#BYTES)
      local damaged = text:sub(1, at - 1) .. BYTES:sub(which, which - 1 + random(0, 2)) .. text:sub(at + random(0, 2))
      same(is_valid(damaged), json.parse(damaged) ~= nil)
    end
    same(nil, (json.parse(text:sub(1, random(#text) - 1))))
  end)

  it("judges each byte at each place in a long string", function()
    for byte = 0, 255 do
      for at = 0, 70 do
        local text = '["' .. ("x"):rep(at) .. string.char(byte) .. ("n"):rep(70 - at) .. '"]'
        same(is_valid(text), json.parse(text) ~= nil)
      end
    end
  end)

  it("agrees with Lua on the edges of UTF-8", function()
    for first = 0xC0, 0xF8 do
      for _, second in ipairs({ 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0 }) do
        for _, rest in ipairs({ "", "\x80", "\xBF\xBF", "\x80\xC0", "\x80\x80\x80" }) do
          local text = '"' .. string.char(first, second) .. rest .. '"'
          same(is_valid(text), json.parse(text) ~= nil)
        end
      end
    end
  end)

  it("notes numbers that a query may have rounded, at any depth", function()
    for number, is_wide in pairs({
      ["9223372036854775808"] = true,
      ["-1e19"] = true,
      ["638843616001234567"] = false,
      ['"18446744073709551615"'] = false,
      ["1e-30"] = false,
    }) do
      assert.equal(is_wide, json.has_wide_number(json.parse('{"a":[{"b":' .. number .. "}]}")), number)
    end
  end)
end)

describe("JSON strings", function()
  property("are unquoted as cjson does, and quoted so that cjson reads them back", 2000, function()
    local quoted = random_string()
    same(cjson.decode(quoted), json.parse(quoted))
    local text = several(20, function()
      return utf8.char(pick({ random(0, 0x7F), random(0x80, 0xD7FF), random(0xE000, 0x10FFFF) }))
    end)
    same(true, is_valid(json.quote(text)))
    same(text, cjson.decode(json.quote(text)))
    same(text, json.parse(cjson.encode(text)))
  end)

  it("turn a lone surrogate into U+FFFD", function()
    assert.equal("\u{FFFD}a\u{FFFD}😀\u{FFFD}", json.parse([["\udc00a\ud83d\ud83d\ude00\ud83d"]]))
  end)
end)

describe("a splice", function()
  property("replaces, removes and adds members, and keeps the others' text", 1500, function()
    local text, members = random_container(true, 0)
    local edits, expected = {}, {}
    for _, member in ipairs(members) do
      local name, value = cjson.decode(member.name), pick({ member.value, member.value, random_value(2), false })
      if value ~= member.value then
        table.move({ name, value }, 1, 2, #edits + 1, edits)
      end
      expected[#expected + 1] = value and name .. "=" .. value or nil
    end
    for _, name in ipairs({ 'new "one"', "other" }) do
      local value = pick({ random_value(2), false })
      table.move({ name, value }, 1, 2, #edits + 1, edits)
      expected[#expected + 1] = value and name .. "=" .. value or nil
    end
    local spliced = json.splice(json.parse(text), edits)
    same(true, is_valid(spliced))
    same(table.concat(expected, "\n"), members_of(spliced))
  end)

  property("changes no byte outside the value or name that it replaces", 1000, function()
    local text = random_container(true, 0)
    local frame = text:gsub("%%", "%%%%"):gsub("^{", '{ "x" : [ ] ,\n%%s :\t%%s' .. (text:find('"') and " , " or " "))
    local doc = json.parse(frame:format('"\\u0069d"', "4.50"))
    same(json.text(doc), json.splice(doc, {}))
    same(frame:format('"\\u0069d"', '"new"'), json.splice(doc, { "id", '"new"' }))
    same(frame:format('"$type"', "4.50"), json.rename(doc, "id", "$type"))
  end)
end)

describe("the id codec", function()
  local ESCAPES = {
    none = {},
    pipe = { ["|"] = "^|" },
    ef3 = { ["|"] = "/|" },
    all = { ["|"] = "^|", ["/"] = "^2F", ["\\"] = "^5C", ["?"] = "^3F", ["#"] = "^23" },
  }
  local KEY_PIECES = { "a", "|", "^", "/", "\\", "?", "#", "2F", "^23", "^|", '"', "\0", "é", "😀", " ", "null" }

  -- Returns a part's JSON, its text in an id before escaping, and its kind.
  local function random_part()
    local kind = pick({ "string", "string", "any", "integer", "boolean", "date_time" })
    if kind == "integer" then
      local digits = random(9) .. ("7"):rep(random(0, 19))
      return digits, digits, kind
    elseif kind == "boolean" then
      return table.unpack(pick({ { "true", "True", kind }, { "false", "False", kind }, { "null", "null", kind } }))
    elseif kind == "date_time" then
      local digits, zone = ("1234567"):sub(1, random(0, 7)), pick({ "", "Z", "-03:30" })
      local stored = "2026-01-02T03:04:05" .. (digits == "" and "" or "." .. digits) .. zone
      return '"' .. stored .. '"', "2026-01-02T03:04:05." .. (digits .. "0000000"):sub(1, 7) .. zone, kind
    end
    local text = several(5, function()
      return pick(KEY_PIECES)
    end)
    return cjson.encode(text), text, kind
  end

  property("builds what the formula gives, and matches nothing else", 3000, function()
    local escape, parts, members, texts = pick({ "none", "pipe", "ef3", "all" }), {}, {}, {}
    for i = 1, random(4) do
      local value, text, kind = random_part()
      parts[i] = { path = { "K" .. i }, slot = i, kind = kind }
      members[i], texts[i] = ('"K%d":%s'):format(i, value), text:gsub(".", ESCAPES[escape])
    end
    local recipe, id = codec.recipe(escape, parts), table.concat(texts, "|")
    local function with_id(stored)
      return json.parse(('{%s,"id":%s}'):format(table.concat(members, ","), cjson.encode(stored)))
    end
    same(id, recipe:build(with_id("")))
    same(true, recipe:matches(with_id(id)))
    for _, other in ipairs({ id .. pick(KEY_PIECES), pick(KEY_PIECES) .. id, (id:gsub("[|^#a7]", "", 1)) }) do
      same(other == id, recipe:matches(with_id(other)))
    end
    local is_marked = id == "" or id:find("[/\\?#]") or id:find("%^2[F3]") or id:find("%^5C") or id:find("%^3F")
    same(is_marked and true or false, codec.is_marked(id))
  end)
end)

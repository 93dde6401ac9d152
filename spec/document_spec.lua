local compare = require("cosmid.compare")
local document = require("cosmid.document")

local array, null, number = document.array, document.null, document.number

local function edited(text, edit)
  local doc = document.parse(text)
  edit(doc)
  return document.text(doc)
end

local function refuses(pattern, text, edit)
  assert.error_matches(function()
    edited(text, edit)
  end, pattern)
end

before_each(document.forget_spellings)

describe("a document", function()
  it("reads as a table", function()
    local doc = document.parse('{"s":"\\u00e9","i":-9223372036854775808,"f":4.50,"n":null,"b":false,"o":{"a":[1,[]]}}')
    assert.same({ "é", math.mininteger, 4.5, null, false }, { doc.s, doc.i, doc.f, doc.n, doc.b })
    assert.same({ 2, 0, 0, 1 }, { #doc.o.a, #doc.o.a[2], #doc, doc.o.a[1.0] })
    assert.same({}, { doc.absent, doc[1], doc.o.a[0], doc.o.a[3], doc.o.a.x, doc.o.a["1"], doc[true] })
    assert.is_true(rawequal(doc.o, doc.o))
    assert.same({ "table", "null" }, { document.type(doc.o), tostring(doc.n) })
    assert.is_nil(document.edited(doc))
  end)

  it("lists its members in order, the new ones last, by pairs and by next", function()
    local doc = document.parse('{"b":1,"a":false,"b":{},"c":3}')
    doc.c, doc.z = nil, 1
    doc.d = 4
    for _, iterate in ipairs({ { pairs(doc) }, { document.next, doc } }) do
      local seen = {}
      for name, value in table.unpack(iterate) do
        seen[#seen + 1] = name .. "=" .. tostring(value)
      end
      assert.same({ "b=1", "a=false", "z=1", "d=4" }, seen)
    end
  end)

  it("can be emptied while it is traversed", function()
    for text, empty in pairs({ ['{"a":1,"b":2,"c":3}'] = "{}", ["[1,2,3]"] = "[]" }) do
      local by_pairs, by_next = document.parse(text), document.parse(text)
      for key in pairs(by_pairs) do
        by_pairs[key] = nil
      end
      for key in document.next, by_next do
        by_next[key] = nil
      end
      assert.same({ empty, empty }, { tostring(by_pairs), tostring(by_next) })
    end
  end)

  it("keeps every byte that an edit leaves alone", function()
    local text = '{ "a" : 4.50,\r\n "o": { "x":1E2 , "y": [ 1, {"z": %s} ] }, "\\u0073": "\\/", "e": [ ], "m": { } }'
    local result = edited(text:format("0"), function(doc)
      doc.o.y[2].z = 639254199090000001
      doc.a, doc.s, doc.o.x, doc.e, doc.m = 4.5, "/", 100, {}, {}
    end)
    assert.equal((text:gsub("%[ 1, (.-) %]", "[1,%1]"):format("639254199090000001")), result)
  end)

  it("writes each kind of value", function()
    for _, case in ipairs({
      { null, "null" },
      { false, "false" },
      { array(), "[]" },
      { {}, "{}" },
      { { b = { 1, null }, a = array() }, '{"a":[],"b":[1,null]}' },
      { math.maxinteger, "9223372036854775807" },
      { 0.1, "0.1" },
      { 0.1 + 0.2, "0.30000000000000004" },
      { 1e15, "1000000000000000" },
      { 1e300, "1e+300" },
      { number("4.50"), "4.50" },
      { '"\\\n\0é', '"\\"\\\\\\n\\u0000é"' },
    }) do
      local doc = document.parse("{}")
      doc.x = case[1]
      assert.equal('{"x":' .. case[2] .. "}", tostring(doc))
    end
  end)

  it("keeps the text of a value that moves", function()
    for _, value in ipairs({ "4.50", "1E400", "0.1234567890123456789012", "18446744073709551615", "[ 1.0 ]" }) do
      local result = edited('{"a":' .. value .. "}", function(doc)
        doc.b, doc.a = { doc.a }, nil
      end)
      assert.equal('{"b":[' .. value .. "]}", result)
    end
  end)

  it("writes an exact number over one that a float cannot tell from it", function()
    local doc = document.parse('{"a":0.10000000000000000001,"b":4.5}')
    doc.a, doc.b = number("0.10000000000000000002"), number("4.50")
    assert.equal('{"a":0.10000000000000000002,"b":4.50}', tostring(doc))
  end)

  it("gives an integer beyond 64 bits as an exact number", function()
    local doc = document.parse('{"a":18446744073709551615,"b":18446744073709551614}')
    assert.same({ "number", "#18446744073709551615" }, { document.type(doc.a), "#" .. doc.a })
    assert.is_true(doc.a == number("18446744073709551615") and doc.a ~= doc.b and doc.a > 0 and -doc.a < 0)
  end)

  it("works with the table library", function()
    local doc = document.parse('{"a":["\\u00e9","\\/",4.50,{ "x": 1 }],"n":[3,1,2]}')
    table.insert(doc.a, 1, "first")
    assert.equal(4.5, table.remove(doc.a, 4))
    table.sort(array(doc.n))
    table.move(doc.n, 1, 3, 3)
    assert.equal("1 2 1 2 3", table.concat(doc.n, " "))
    assert.equal('{"a":["first","\\u00e9","\\/",{ "x": 1 }],"n":[1,2,1,2,3]}', tostring(doc))
  end)

  it("refuses what JSON cannot hold", function()
    local loop = {}
    loop.self = loop
    for pattern, value in pairs({
      ["NaN"] = 0 / 0,
      ["infinity"] = math.huge,
      ["cannot hold a function"] = print,
      ["UTF%-8"] = "\xFF",
      ["not valid"] = { ["\xFF"] = 1 },
      ["contains itself"] = loop,
      ["without holes"] = { 1, nil, 3 },
      ["string keys"] = { 1, x = 2 },
    }) do
      refuses(pattern, "{}", function(doc)
        doc.x = value
      end)
    end
    for pattern, case in pairs({
      ["hole at item 1"] = { "[1,2]", 1, nil },
      ["hole at item 3"] = { "[1,2]", 4, true },
      ["numbered from 1"] = { "[1]", 0, true },
      ["the item x"] = { "[1]", "x", true },
      ["are strings"] = { "{}", 1, true },
      ["UTF%-8"] = { "{}", "\xFF", true },
    }) do
      refuses(pattern, case[1], function(doc)
        doc[case[2]] = case[3]
      end)
    end
    refuses("contains itself", '{"o":{}}', function(doc)
      doc.o.parent = doc
    end)
    for _, text in ipairs({ "1,2", " 1", "0x10", '"1"', "", 1 }) do
      assert.is_false((pcall(number, text)))
    end
    refuses("single value", "1")
    refuses("at byte 6", '{"a":}')
  end)

  it("copies to plain tables that share nothing with it", function()
    local doc = document.parse('{"a":[],"b":{},"c":[null]}')
    doc.d = { x = 1 }
    local copy = document.to_table(doc)
    copy.d.x = 2
    assert.same({ "table", 1 }, { type(copy.c), doc.d.x })
    assert.equal('{"a":[],"b":{},"c":[null],"d":{"x":2}}', document.text(copy))
  end)

  it("keeps nested edits through a garbage collection, and drops them on reset", function()
    local doc = document.parse('{"a":{"b":[{}]}}')
    doc.a.b[1].c = 1
    collectgarbage()
    assert.equal('{"a":{"b":[{"c":1}]}}', document.edited(doc))
    document.reset(doc)
    assert.is_nil(document.edited(doc))
  end)
end)

describe("decimals that round to one float", function()
  local A, B = "1234567890123456.78", "1234567890123456.79"

  it("stay apart when they are copied or shifted", function()
    local text = ('{"a":%s,"b":%s,"l":[{"s":%s},{"s":%s}]}'):format(A, B, A, B)
    local result = edited(text, function(doc)
      doc.a, doc.b = doc.b, doc.a
      table.remove(doc.l, 1)
    end)
    assert.equal(('{"a":%s,"b":%s,"l":[{"s":%s}]}'):format(B, A, B), result)
  end)

  it("each equal what the service rounds them to", function()
    assert.is_true(compare.same_text(A, "1234567890123456.8"))
    assert.is_true(compare.same_text(A, A .. "00"))
    assert.equal("float", math.type(document.parse("[0.30000000000000004]")[1]))
  end)
end)

describe("null", function()
  it("is named when it is used as another value", function()
    refuses("use a null value", '{"a":null}', function(doc)
      return doc.a and doc.a.b
    end)
    refuses("use a null value", '{"a":null}', function(doc)
      return "a" .. doc.a
    end)
  end)
end)

describe("comparing JSON", function()
  it("ignores spelling and order of names, and nothing else", function()
    for _, pair in ipairs({ { "1.0", "1" }, { '"\\/"', '"/"' }, { '{"a":1,"b":[ ]}', '{"b":[],"\\u0061":1e0}' } }) do
      assert.is_true(compare.same_text(pair[1], pair[2]), pair[1])
    end
    for _, pair in ipairs({
      { "[]", "{}" },
      { "1", '"1"' },
      { "null", "false" },
      { "[1,2]", "[2,1]" },
      { "{}", '{"a":null}' },
      { "9007199254740993", "9007199254740992" },
      { "9007199254740993", "9007199254740992.0" },
      { "18446744073709551615", "18446744073709551614" },
      { "1234567890123456.78", "1234567890123456.79" },
    }) do
      assert.is_false(compare.same_text(pair[1], pair[2]), pair[1])
      assert.is_false(compare.same_text(pair[2], pair[1]), pair[2])
    end
  end)

  it("names each difference, and skips the id and system fields only at the top", function()
    local old = '{"id":"a","_ts":1,"o":{"id":1,"_ts":1},"l":[1,2],"gone":true}'
    local new = '{"id":"b","_etag":"e","o":{"id":2,"_ts":2},"l":[1],"new":null}'
    assert.equal(
      "o.id: 1 -> 2; o._ts: 1 -> 2; l[1]: 2 -> (absent); gone: true -> (absent); new: (absent) -> null",
      compare.describe(compare.bodies(old, new))
    )
  end)
end)

describe("random edits", function()
  local NAMES = { "a", "b", "id", "é", 'q"', "" }
  local SCALARS = {
    { "null", null },
    { "false", false },
    { "4.50", 4.5 },
    { "-1E-2", -0.01 },
    { "639254199090000001", 639254199090000001 },
    { '"\\u00e9\\/"', "é/" },
    { '"x"', "x" },
    { "18446744073709551615", number("18446744073709551615") },
  }

  local function pick(list)
    return list[math.random(#list)]
  end

  -- Returns JSON text, and the same value in plain tables.
  local function generate(depth, kind)
    kind = kind or depth > 0 and pick({ "array", "object", "scalar" }) or "scalar"
    if kind == "scalar" then
      return table.unpack(pick(SCALARS))
    end
    local texts, plain = {}, kind == "array" and array() or {}
    for i = 1, math.random(0, 4) do
      local key = kind == "array" and i or NAMES[i]
      texts[i], plain[key] = generate(depth - 1)
      texts[i] = (kind == "array" and "" or ("%q"):format(key) .. ":") .. pick({ "", " ", "\r\n" }) .. texts[i]
    end
    return (kind == "array" and "[%s]" or "{%s}"):format(table.concat(texts, ",")), plain
  end

  -- Makes one edit, the same in both.
  local function edit(doc, plain)
    local is_array = document.is_array(plain)
    local key = is_array and math.random(#plain + 1) or pick(NAMES)
    local text, value = generate(1)
    local choice = math.random(4)
    if document.type(plain[key]) == "table" and choice > 1 then
      edit(doc[key], plain[key])
    elseif is_array and choice == 1 then
      table.remove(doc, key)
      table.remove(plain, key)
    elseif is_array then
      table.insert(doc, key, document.parse("[" .. text .. "]")[1])
      table.insert(plain, key, value)
    elseif choice == 1 then
      doc[key], plain[key] = nil, nil
    elseif text == "{}" then -- a plain empty table would leave an array an array
      doc[key], plain[key] = document.parse(text), value
    else
      doc[key], plain[key] = document.to_table(value), value
    end
  end

  it("leave a document equal to a plain table that had the same edits, and its other members as they were", function()
    math.randomseed(11)
    for round = 1, 600 do
      local untouched = generate(2)
      local text, plain = generate(3, "object")
      local whole = document.parse(('{"before":%s,"doc":%s, "after": %s}'):format(untouched, text, untouched))
      for _ = 1, math.random(0, 12) do
        edit(whole.doc, plain)
      end
      local result = tostring(whole.doc)
      assert.same(plain, document.to_table(document.parse(result)), ("round %d: %s"):format(round, result))
      assert.equal(('{"before":%s,"doc":%s, "after": %s}'):format(untouched, result, untouched), tostring(whole))
      assert.same(plain, document.to_table(whole.doc))
      assert.is_true(compare.same_text(result, document.text(plain)), result)
      local was = document.text(document.to_table(document.parse(text)))
      assert.equal(was == document.text(plain), compare.same_text(text, result), result)
    end
  end)
end)

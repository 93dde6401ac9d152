local export = require("cosmid.export")
local json = require("cosmid.native.json")
local uv = require("luv")
local world = require("spec.support.world")

local line = world.line

local function utf16(order, text)
  local units = { order:pack(0xFEFF) }
  for _, code in utf8.codes(text) do
    if code < 0x10000 then
      units[#units + 1] = order:pack(code)
    else
      units[#units + 1] = order:pack(0xD7C0 + (code >> 10)) .. order:pack(0xDC00 + (code & 0x3FF))
    end
  end
  return table.concat(units)
end

local ENCODINGS = {
  ["UTF-8"] = tostring,
  ["UTF-8 with a mark"] = function(text)
    return "\xEF\xBB\xBF" .. text
  end,
  ["UTF-16LE"] = function(text)
    return utf16("<I2", text)
  end,
  ["UTF-16BE"] = function(text)
    return utf16(">I2", text)
  end,
}

local function shape(before, between, after)
  return function(documents)
    return before .. table.concat(documents, between) .. after
  end
end

local SHAPES = {
  ["JSON Lines"] = shape("", "\n", "\n"),
  ["lines with CRLF and blanks"] = shape("\r\n", "\r\n \r\n", ""),
  ["objects back to back"] = shape("", "", ""),
  ["an array"] = shape("[", ",", "]"),
  ["an indented array"] = shape("[\r\n  ", ",\r\n  ", "\r\n]\r\n"),
  ["an array with leading commas"] = shape("[", "\n,", "\n]"),
  ["an array a page"] = shape("[", "]\n[", "]"),
  ["a reply"] = shape('{"_rid":"x","Documents":[', ",", '],"_count":3}'),
  ["a reply a page"] = shape('{"Documents":[', '],"_count":1}\n{"Documents":[', "]}"),
}

local function texts_in(w, name)
  local input <close> = export.open(w:path(name))
  local texts = {}
  input:read(nil, function(doc, offset)
    texts[#texts + 1] = json.text(doc)
    assert(input:slice(offset, offset + json.size(doc)) == json.text(doc), "a document is not at its offset")
  end)
  return texts
end

local function plan(w, text, code)
  os.remove(w:path("plan.run"))
  w:expect(code or 0, "plan", "rules.lua", "--file", w:write("in.json", text), "--run", "plan.run")
end

local function refusal(w, text)
  local result = w:expect(1, "audit", "rules.lua", "--file", w:write("in.json", text))
  assert.equal("", result.out)
  return (result.err:match("in%.json: ([^\n]*)\n$"))
end

local function files_in(w)
  local names = {}
  for name in uv.fs_scandir_next, uv.fs_scandir(w.folder) do
    names[#names + 1] = not name:find("^plan%.run") and name or nil
  end
  return world.sorted(names)
end

describe("an export", function()
  local documents = { line("é😀#"), line("plain", { extra = '"Documents":[{"id":"^23"}]' }), line("z#") }

  for name, frame in pairs(SHAPES) do
    it("as " .. name .. " is read in each encoding, and only its ids change", function()
      local w <close> = world.new()
      local text = frame(documents)
      for _, encode in pairs(ENCODINGS) do
        assert.same(documents, texts_in(w, w:write("in.json", encode(text))))
      end
      plan(w, text)
      w:expect(0, "apply", "plan.run", "--out", "out.json")
      assert.equal((text:gsub("([😀z])%^23", "%1#")), w:read("out.json"))
    end)

    it("as " .. name .. " is refused if cut anywhere but between two whole values", function()
      local w <close> = world.new()
      local text = frame({ '{"id":"é"}', '{"a":[1.5,true]}' })
      for size = 1, #text do
        local cut = text:sub(1, size)
        local is_whole = cut:gsub("%b{}", ""):gsub("%b[]", ""):find("^%s*$") ~= nil
        assert.equal(is_whole, (pcall(texts_in, w, w:write("in.json", cut))), cut)
      end
    end)
  end

  for name, encode in pairs(ENCODINGS) do
    it("in " .. name .. " is planned from a file or a pipe, and written as UTF-8", function()
      local w <close> = world.new()
      local text = "[" .. line("é😀#") .. "]\r\n"
      plan(w, encode(text))
      w:expect(0, { "plan", "rules.lua", "--file", "-", "--run", "piped.run", stdin = encode(text) })
      for _, run in ipairs({ "plan.run", "piped.run" }) do
        w:expect(0, "apply", run, "--out", run .. ".json")
        assert.equal((text:gsub("%^23", "#")), w:read(run .. ".json"))
        assert.equal(1, w:summary(0, "verify", run).checked.as_planned)
      end
    end)
  end

  it("is read from a path that is a pipe", function()
    local w <close> = world.new()
    w:write("in.json", line("a#"))
    local script = '"$0" plan rules.lua --file <(cat in.json) --run plan.run && "$0" apply plan.run --out out.json'
    w:expect(0, { "-c", script, world.executable, program = "bash" })
    assert.equal(line("a#", { id = "o-1|a#" }), w:read("out.json"))
  end)

  it("in UTF-16 may have a character across two blocks", function()
    local w <close> = world.new()
    local head = '{"a":"' .. ("x"):rep((1 << 19) - 8)
    w:write("in.json", "\xFF\xFE" .. head:gsub(".", "%0\0") .. utf16("<I2", '😀"}'):sub(3))
    assert.is_true(texts_in(w, "in.json")[1] == head .. '😀"}')
  end)

  it("with no whole documents never gets a clean verdict", function()
    local w <close> = world.new()
    local wrapped = '{"value":[' .. line("a#") .. "]}"
    for _, text in ipairs({ "", "\xEF\xBB\xBF", "\xFF\xFE", " \n", "[]", '{"Documents":[]}', "{}", wrapped }) do
      assert.equal("decide", w:summary(3, "audit", "rules.lua", "--file", w:write("in.json", text)).verdict)
    end
  end)

  it("that is no file gets one message", function()
    local w <close> = world.new()
    assert.matches("absent.json: No such file", w:expect(1, "audit", "rules.lua", "--file", "absent.json").err)
    assert.matches("directory", w:expect(1, "audit", "rules.lua", "--file", ".").err)
  end)
end)

describe("a malformed export", function()
  for _, case in ipairs({
    { '{"id":"a"}\n{"é😀":1,}', "line 2, column 9: expected a name" },
    { '\xEF\xBB\xBF{"id" 1}', "line 1, column 7: expected ':'" },
    { '[\r\n{"id":"a"}\r\n{"id":"b"}]', "line 3, column 1: expected ',' or ']'" },
    { '[{"id":"a"},]', "line 1, column 13: expected a document" },
    { '[{"id":"a"}\n', "line 2, column 1: the text ends before" },
    { '{"id":"a"},\n{"id":"b"}', "line 1, column 11: expected a document" },
    { '[["a"]]', "line 1, column 2: expected a document" },
    { '{"id":"a\nb"}', "line 1, column 9: a string holds a line break" },
    { '{"id":"a"}\n\0\0\0', "line 2, column 1: expected a document" },
    { '{"id":NaN}', "line 1, column 7: expected a value (JSON has no NaN)" },
    { '[{"id":"a"},\n]', "(JSON has no trailing commas)" },
    { '// a, b\n{"id":"a"}', "(JSON has no comments)" },
    { '```json\n{"id":"a"}\n```', "(remove the Markdown fence)" },
    { "\xEF\xBB\xBF{}\n\xEF\xBB\xBF{}", "line 2, column 1: expected a document: a JSON object (a byte-order mark" },
    { utf16("<I2", '{"id":"a"}\n{"é":x}'), "line 2, column 6: expected a value" },
    { utf16("<I2", "{}\n{}") .. "\n", "line 2, column 3: the text ends in the middle of a character" },
    { utf16(">I2", '{"') .. "\xDC\0\0a", "line 1, column 3: the text is not valid UTF-16" },
    { utf16("<I2", "{}"):sub(3), "UTF-16 without a byte-order mark" },
    { utf16(">I2", "{}"):sub(3), "UTF-16 without a byte-order mark" },
    { "\xFF\xFE\0\0{\0\0\0}\0\0\0", "UTF-32" },
    { '"id";"Sku"\r\n"a";"b"\r\n', "CSV" },
    { "\x1F\x8B\8\0", "gzip" },
    { "PK\3\4\20\0", "zip" },
  }) do
    it("gets: " .. case[2], function()
      local w <close> = world.new()
      assert.matches(case[2], refusal(w, case[1]), 1, true)
    end)
  end

  it("leaves no run file", function()
    local w <close> = world.new()
    plan(w, line("a#") .. "{", 1)
    assert.is_nil(w:read("plan.run"))
  end)
end)

describe("the limits of an export", function()
  local function nested(depth)
    return line("a#", { extra = '"N":' .. ("["):rep(depth - 1) .. ("]"):rep(depth - 1) })
  end

  it("are 256 levels", function()
    local w <close> = world.new()
    w:expect(2, "audit", "rules.lua", "--file", w:write("in.json", nested(256)))
    assert.matches("nested more than 256 deep", refusal(w, nested(257)))
    assert.matches("nested more than 256 deep", refusal(w, ('{"a":'):rep(200000)))
  end)

  it("are 16 MB for a document, but not for a reply", function()
    local w <close> = world.new()
    local function sized(size)
      return '{"id":"a","P":"' .. ("x"):rep(size - 17) .. '"}'
    end
    assert.equal(16 << 20, #texts_in(w, w:write("in.json", sized(16 << 20)))[1])
    assert.equal("line 2, column 1: a document is larger than 16 MB", refusal(w, "{}\n" .. sized((16 << 20) + 1)))
    local reply = '{"Documents":[' .. sized(1 << 20):rep(17, ",") .. '],"_count":17}'
    assert.equal(17, #texts_in(w, w:write("in.json", reply)))
  end)
end)

describe("an export of many chunks", function()
  -- Inside these, the text looks just like the start of a document in one shape or another.
  local DECOYS = {
    '"N":[{"id":"x"},{"id":"y"},\r\n  {"id":"z"}\n,{"id":"w"}]',
    '"N":[\n{"id":"x"},\r\n \r\n{"id":"y"}]',
    '"N":"}{},{}]},{"',
    '"N":[{"Documents":[{"id":"x"}],"_count":1},\n{"Documents":[{"id":"y"}]}]',
  }
  local documents, moving = {}, 0
  math.randomseed(5)
  for i = 1, 1500 do
    local decoy = DECOYS[math.random(#DECOYS)]
    local copies = i % 600 == 0 and 12000 or math.random(12)
    local is_moving = math.random(3) == 1
    documents[i] = line(i .. (is_moving and "#" or ""), { extra = decoy:rep(copies, ",") })
    moving = moving + (is_moving and 1 or 0)
  end

  for name, frame in pairs(SHAPES) do
    it("as " .. name .. " gives each document once, in order", function()
      local w <close> = world.new()
      local text = frame(documents)
      assert.is_true(#text > 4 * 256 * 1024)
      assert.is_true(table.concat(documents, "\0") == table.concat(texts_in(w, w:write("in.json", text)), "\0"))
      local counts = w:summary(0, "plan", "rules.lua", "--file", "in.json", "--run", "plan.run").counts
      assert.same({ moving, #documents - moving }, { counts.rewrite, counts.ok })
      w:expect(0, "apply", "plan.run", "--out", "out.json")
      assert.is_true(text:gsub("%^23", "#") == w:read("out.json"))
    end)
  end

  it("gives the line of a late fault", function()
    local w <close> = world.new()
    local good = (line("a") .. "\n"):rep(9000)
    assert.matches("^line 9001, column 2:", refusal(w, good .. "{]\n" .. good))
  end)
end)

describe("apply --out", function()
  local OLD = line("a#") .. "\n"

  it("never writes over its input or its run file, by any name", function()
    local w <close> = world.new()
    plan(w, OLD)
    assert(uv.fs_symlink("in.json", w:path("soft.json")))
    assert(uv.fs_link(w:path("in.json"), w:path("hard.json")))
    for _, name in ipairs({ "in.json", "./in.json", w:path("in.json"), "soft.json", "hard.json", "plan.run" }) do
      assert.matches("the plan's own", w:expect(1, "apply", "plan.run", "--out", name).err)
    end
    assert.equal(OLD, w:read("in.json"))
    w:expect(0, "apply", "plan.run", "--out", "out.json")
  end)

  it("is required, and must be a file in a folder that exists", function()
    local w <close> = world.new()
    plan(w, OLD)
    assert.matches("--out", w:expect(1, "apply", "plan.run").err, 1, true)
    assert.matches("not a regular file", w:expect(1, "apply", "plan.run", "--out", ".").err)
    assert.matches("there is no folder absent", w:expect(1, "apply", "plan.run", "--out", "absent/out.json").err)
  end)

  it("refuses an input that has changed, and leaves an earlier output alone", function()
    local w <close> = world.new()
    plan(w, OLD)
    w:write("out.json", "earlier")
    for _, changed in ipairs({ OLD:gsub("t1", "t2"), OLD .. OLD, "", OLD:sub(1, 20) }) do
      w:write("in.json", changed)
      assert.matches("has changed since the plan", w:expect(1, "apply", "plan.run", "--out", "out.json").err)
      assert.equal("earlier", w:read("out.json"))
    end
    assert.same({ "in.json", "out.json", "rules.lua" }, files_in(w))
  end)

  it("leaves nothing when the disk fills, and works when run again", function()
    local w <close> = world.new()
    local text = OLD .. (line("b") .. "\n"):rep(20000)
    plan(w, text)
    local script = 'ulimit -f 1000; exec "$0" apply plan.run --out out.json'
    assert.matches("too large", w:expect(1, { "-c", script, world.executable, program = "bash" }).err)
    assert.same({ "in.json", "rules.lua" }, files_in(w))
    w:expect(0, "apply", "plan.run", "--out", "out.json")
    assert.equal(#text - 2, #w:read("out.json"))
  end)

  it("writes nothing while a decision is open, and with --partial moves the rest", function()
    local w <close> = world.new()
    plan(w, OLD .. line("a/b"), 3)
    w:expect(3, "apply", "plan.run", "--out", "out.json")
    assert.is_nil(w:read("out.json"))
    w:expect(3, "apply", "plan.run", "--out", "out.json", "--partial")
    assert.equal(OLD:gsub("%^23", "#") .. line("a/b"), w:read("out.json"))
  end)

  it("copies an export in which nothing changes, and writes a second copy on request", function()
    local w <close> = world.new()
    for _, text in ipairs({ line("a"), OLD }) do
      plan(w, text)
      for _, name in ipairs({ "one.json", "two.json" }) do
        w:expect(0, "apply", "plan.run", "--out", name)
        assert.equal((text:gsub("%^23", "#")), w:read(name))
      end
    end
  end)

  it("keeps system properties and white space", function()
    local w <close> = world.new()
    local text = '{ "_etag" : "\\"1\\"",\n "id" : "o-1|\\u00e9^23", "$type":"OrderLine", "TenantId":1,'
      .. ' "OrderId":"o-1", "Sku":"\\u00e9#", "N":{"id":"^23"}, "_ts":5 }'
    plan(w, text)
    w:expect(0, "apply", "plan.run", "--out", "out.json")
    assert.equal((text:gsub("\\u00e9%^23", "é#")), w:read("out.json"))
  end)

  local function version(sku, count, is_twin)
    return line(sku, { id = is_twin and "o-1|" .. sku or nil, extra = '"Count":' .. count })
  end
  local RESOLVE = world.rules_with("resolve = function(old, twin) old.Count = old.Count + twin.Count return old end,")
  local a, b, a_twin, b_twin = version("a#", 1), version("b#", 2), version("a#", 10, true), version("b#", 20, true)
  local SHAPES_WITH_GAPS = setmetatable({
    ["an array with wide gaps"] = shape("[", (" "):rep(5000) .. "," .. (" "):rep(5000), "]"),
  }, { __index = SHAPES })

  for _, name in ipairs({ "an array with wide gaps", table.unpack(require("cosmid.text").sorted_keys(SHAPES)) }) do
    it("merges twins in " .. name .. ", wherever they lie", function()
      local w <close> = world.new()
      w:write("rules.lua", RESOLVE)
      for _, order in ipairs({ { a, b, a_twin, b_twin }, { a_twin, b_twin, a, b }, { a, b_twin, a_twin, b } }) do
        plan(w, SHAPES_WITH_GAPS[name](order))
        w:expect(0, "apply", "plan.run", "--out", "out.json")
        assert.same({ version("a#", 11, true), version("b#", 22, true) }, world.sorted(texts_in(w, "out.json")))
      end
    end)
  end
end)

local world = require("spec.support.world")

local line = world.line

-- A live world whose OrderLine has these fields too. They start on line 10 of the rule file.
local function with(fields, documents)
  local w = world.live(documents)
  w:write("rules.lua", world.rules_with(fields))
  return w
end

local function transform(body)
  return "transform = function(doc)\n" .. body .. "\nend"
end

local function audit(w, code)
  return w:findings(code, "audit", "rules.lua", "--database", "shop")
end

-- Migrates, checks that the same rules then find nothing to do, and that revert restores every byte.
local function round_trip(w, after)
  local before = w:documents()
  w:plan()
  w:expect(0, "apply", "plan.run")
  assert.same(world.sorted(after), w:documents())
  w:expect(0, "verify", "plan.run")
  assert.same({}, audit(w, 0))
  w:expect(0, "revert", "plan.run")
  assert.same(before, w:documents())
end

local function refused(fields, ...)
  local w <close> = with(fields, { line("a#", { extra = '"Price":4.50,"Tags":[1,2]' }) })
  local err = w:expect(1, "plan", "rules.lua", "--database", "shop", "--run", "plan.run").err
  assert.matches("^cosmid: [^\n]*\n$", err)
  for _, part in ipairs({ '"o-1|a^23"', ... }) do
    assert.matches(part, err, 1, true)
  end
  assert.equal(0, w.sim:stats().writes)
  assert.is_nil(w:read("plan.run"))
end

describe("a key function", function()
  it("can give a fraction, or an integer beyond 64 bits", function()
    for number, kind in pairs({ ["1.5"] = "Decimal", ["18446744073709551615"] = "UInt64" }) do
      local key = ('key = { "TenantId", "Sku", { function(doc) return doc.N end, type = %q } },'):format(kind)
      local w <close> = with(key, { line("a#", { id = "a^23|" .. number, extra = '"N":' .. number }) })
      assert.equal("a#|" .. number, audit(w, 2)[1].new_id)
    end
  end)

  it("gives a part that is not a property", function()
    local key = 'key = { "TenantId", function(doc) return doc.Ticks end, function(doc) return doc.Sku:upper() end }'
    local extra = '"Ticks":639254199090000001'
    local w <close> = with(key, { line("a#", { id = "639254199090000001|A^23", extra = extra }) })
    round_trip(w, { line("a#", { id = "639254199090000001|A#", extra = extra }) })
  end)

  it("leaves a document unmatched if it returns nothing, or another value", function()
    local key = 'key = { "TenantId", "OrderId", function(doc) return doc.Code end }'
    local w <close> = with(key, { line("a#"), line("b#", { extra = '"Code":"c"' }) })
    local found = audit(w, 3)
    assert.same({ "unmatched", "unmatched" }, { found[1].status, found[2].status })
  end)
end)

describe("match", function()
  it("picks documents that have no discriminator", function()
    local old = '{"id":"o-1|a%s","TenantId":"t1","OrderId":"o-1","Sku":"a#"}'
    local other = '{"id":"x","TenantId":"t1","Sku":null}'
    local w <close> =
      with("discriminator = false, match = function(doc) return doc.Sku end", { old:format("^23"), other })
    w:plan()
    w:expect(0, "apply", "plan.run")
    assert.same({ old:format("#"), other }, w:documents())
    assert.equal("unruled", audit(w, 0)[1].status)
  end)

  it("leaves a document that two entities claim to a person", function()
    local second = 'match = next }, Other = { container = "Orders", policy = "ignore", match = next'
    local w <close> = with(second, { line("a#") })
    assert.matches("both claim it", audit(w, 3)[1].reason)
  end)
end)

describe("transform", function()
  it("changes a key, and so unblocks its document", function()
    local w <close> = with(transform('doc.Sku = doc.Sku:gsub("/", "-")'), { line("shoes/red"), line("tea") })
    round_trip(w, { line("shoes-red"), line("tea") })
  end)

  it("treats the document as a table, and keeps the text of what it leaves alone", function()
    local kept = '"Big":18446744073709551615,"Price":4.50,"None":[],"Empty":{ },"Text":"\\u00e9\\/"'
    local before = kept .. ',"Ticks":639254199090000001,"Old":1,"Null":null,"A":{"id":1.0,"L":[{"n":1.10}]}'
    local after = kept .. ',"Ticks":639254199090000002,"Null":null,"A":{"id":1.0,"L":[{"n":1.10,"k":1},"id L"]}'
    local body = [[
      if not doc.Old then return end
      assert(type(doc.A) == "table" and doc.Null == null and #doc.None == 0 and next(doc.Empty) == nil)
      local names = {}
      for name in pairs(doc.A) do names[#names + 1] = name end
      doc.A.L[1].k = #doc.A.L
      table.insert(doc.A.L, table.concat(names, " "))
      doc.Ticks, doc.Old = doc.Ticks + 1, nil
      doc.New = { list = array(), none = null, price = doc.Price, sum = number("0.10") }]]
    local w <close> = with(transform(body), { line("a#", { extra = before }) })
    after = after .. ',"New":{"list":[],"none":null,"price":4.50,"sum":0.10}'
    round_trip(w, { line("a#", { id = "o-1|a#", extra = after }) })
  end)

  it("can remove members as it goes through them with next", function()
    local body = "for name in next, doc.Flags do doc.Flags[name] = nil end"
    local w <close> = with(transform(body), { line("a", { extra = '"Flags":{"x":1,"y":2,"z":3}' }) })
    round_trip(w, { line("a", { extra = '"Flags":{}' }) })
  end)

  it("is a conditional replace if only the body changes", function()
    local w <close> = with(transform('doc.Unit = "kg"'), { line("a") })
    w:plan()
    w.sim:configure({ log_requests = true })
    w.sim:fault({ kind = "batch", contains = '"Replace"', nth = 1, put = line("a", { extra = '"Theirs":1' }) })
    w:expect(0, "apply", "plan.run")
    assert.same({ line("a", { extra = '"Theirs":1,"Unit":"kg"' }) }, w:documents())
    for _, request in ipairs(w.sim:requests()) do
      if request.kind == "batch" and request.body:find('"Unit"') then
        assert.matches('^%[{"operationType":"Replace","id":"o%-1|a","ifMatch":', request.body)
      end
    end
  end)

  it("has each of its changes shown by the plan", function()
    local body = 'doc.Unit, doc.Old, doc.A.b = "kg", nil, 2'
    local w <close> = with(transform(body), { line("a", { extra = '"Old":4.50,"A":{"b":1}' }) })
    local changes = 'Old: 4.50 -> (absent); A.b: 1 -> 2; Unit: (absent) -> "kg"'
    assert.matches(changes, w:expect(0, "plan", "rules.lua", "--database", "shop", "--run", "plan.run").out, 1, true)
    assert.matches(changes, w:findings(0, "report", "plan.run")[1].reason, 1, true)
  end)

  it("is refused, with a hint, if it would change its own output", function()
    refused(transform("doc.Price = doc.Price * 100"), "Price: 450 -> 45000", "if not doc.Migrated then")
    refused(transform('doc.Sku = doc.Sku .. "x"'), "would change its own output")
    refused(transform("table.insert(doc.Tags, 3)"), "would change its own output")
  end)

  it("is accepted once it is guarded as the hint says", function()
    local body = "if not doc.Migrated then doc.Price = doc.Price * 100; doc.Migrated = true end"
    local w <close> = with(transform(body), { line("a", { extra = '"Price":4.50' }) })
    round_trip(w, { line("a", { extra = '"Price":450,"Migrated":true' }) })
  end)

  it("is refused if it sets an id that its key does not give", function()
    refused(transform('doc.id = "mine"'), "id(doc)")
  end)

  for body, reason in pairs({
    ['doc.TenantId = "t2"'] = "partition key value would change",
    ["doc.Sku = nil"] = "leaves a key part without a value",
    ['doc.Sku = "a/b"'] = "would hold /",
  }) do
    it("is blocked by " .. body, function()
      local w <close> = with(transform(body), { line("a") })
      local found = audit(w, 3)[1]
      assert.equal("blocked", found.status)
      assert.matches(reason, found.reason)
    end)
  end

  it("makes a conflict of two keys that it makes equal", function()
    local w <close> = with(transform("doc.Sku = doc.Sku:lower()"), { line("Ab"), line("aB") })
    local found = audit(w, 3)
    assert.same({ "conflict", "conflict" }, { found[1].status, found[2].status })
  end)

  it("is carried out from the run file, whatever becomes of the rule files", function()
    local w <close> = with('transform = require("shared")', { line("a") })
    w:write("shared.lua", "return function(doc) doc.Unit = params.unit end")
    w:expect(0, "plan", "rules.lua", "--database", "shop", "--run", "plan.run", "--param", "unit=kg")
    w:write("shared.lua", "error('gone')")
    w.sim:put("shop", "Orders", line("a", { extra = '"Theirs":1' }))
    w:expect(0, "apply", "plan.run")
    assert.same({ line("a", { extra = '"Theirs":1,"Unit":"kg"' }) }, w:documents())
  end)
end)

describe("id", function()
  it("replaces EF's formula", function()
    local w <close> = with('id = function(doc) return doc.OrderId .. ":" .. doc.Sku end', { line("a#"), line("b") })
    round_trip(w, { line("a#", { id = "o-1:a#" }), line("b", { id = "o-1:b" }) })
  end)

  it("cannot move a document that the rule does not explain, nor to an id that does not work", function()
    local w <close> = with("id = function(doc) return doc.Sku end", { line("a/b"), line("c", { id = "other" }) })
    local found = audit(w, 3)
    assert.same({ "blocked", "unmatched" }, { found[1].status, found[2].status })
  end)

  it("is refused if it would move the document again", function()
    refused('id = function(doc) return "x" .. doc.id end', "gives yet another id")
  end)
end)

describe("resolve", function()
  local function pair(old, twin)
    return { line("a#", { extra = '"N":' .. old }), line("a#", { id = "o-1|a#", extra = '"N":' .. twin }) }
  end
  local SUM = "resolve = function(old, twin) twin.N = twin.N + old.N; return twin end"

  for hook, survivor in pairs({
    [SUM] = 3,
    ["resolve = function(old) return old end"] = 1,
    ["resolve = function(_, twin) return twin end"] = 2,
  }) do
    it("leaves " .. survivor .. ", and revert brings both back", function()
      local w <close> = with(hook, pair(1, 2))
      round_trip(w, { pair(0, survivor)[2] })
    end)
  end

  it("is one batch, guarded by both etags", function()
    local w <close> = with(SUM, pair(1, 2))
    w:plan()
    w.sim:configure({ log_requests = true })
    w:expect(0, "apply", "plan.run")
    local guards = {}
    for _, request in ipairs(w.sim:requests()) do
      guards[#guards + 1] = request.body:find('"N":3') and select(2, request.body:gsub('"ifMatch"', ""))
    end
    assert.same({ 2 }, guards)
    assert.equal(1, w.sim:stats().writes)
  end)

  for which, name in ipairs({ "old document", "twin" }) do
    it("keeps another writer's change to the " .. name, function()
      local w <close> = with(SUM, pair(1, 2))
      w:plan()
      w.sim:put("shop", "Orders", pair(11, 12)[which])
      w:expect(0, "apply", "plan.run")
      assert.same({ pair(0, 13)[2] }, w:documents())
    end)
  end

  it("leaves a conflict if it chooses neither, or changes the key", function()
    for _, body in ipairs({ "return nil", 'twin.Sku = "b"; return twin' }) do
      local w <close> = with(("resolve = function(old, twin) %s end"):format(body), pair(1, 2))
      assert.equal("conflict", audit(w, 3)[1].status)
    end
  end)

  it("must return one of its documents", function()
    local w <close> = with("resolve = function() return {} end", pair(1, 2))
    assert.matches("rules.lua:10: it must return one of", w:expect(1, "audit", "rules.lua", "--database", "shop").err)
  end)
end)

describe("a hook's error names the rule's line and the document:", function()
  for _, case in ipairs({
    { transform("doc.A.b = 1"), "rules.lua:11: attempt to index a nil value", "OrderLine.transform" },
    { transform("error({})"), "rules.lua:11: " },
    { transform("doc.Tags.x = 1"), "rules.lua:11: the items of an array" },
    { transform("doc.Tags[1] = nil"), "rules.lua:10: an array has a hole" },
    { transform("doc.Price = 0 / 0"), "rules.lua:10: JSON has no NaN" },
    { transform("return {}"), "rules.lua:10: it must edit the document" },
    { transform("local function f() return 1 + f() end f()"), "rules.lua:11: stack overflow" },
    { "match = function(doc) doc.Sku = 1 end", "rules.lua:10: only transform and resolve", "OrderLine.match" },
    { "id = function() return 1 end", "rules.lua:10: it must return the id", "OrderLine.id" },
    { 'key = { function() error("no") end }', "rules.lua:10: no", "OrderLine.key" },
  }) do
    it(case[2], function()
      refused(table.unpack(case))
    end)
  end
end)

describe("a runaway hook", function()
  it("is stopped when it eats memory", function()
    refused(transform('local t = {} for i = 1, 1e9 do t[i] = ("x"):rep(1 << 25) end'), "MB of memory")
    refused(transform('doc.X = ("x"):rep(1 << 30)'), "MB of memory")
  end)

  it("is stopped when it never ends, even if it catches the error or sits in one library call", function()
    local w <close> = world.new()
    w:write("in.jsonl", line("a#"))
    w:write("loop.lua", world.rules_with(transform("while true do pcall(function() while true do end end) end")))
    w:write("match.lua", world.rules_with(transform('doc.X = ("a"):rep(300):find((".-"):rep(20) .. "b")')))
    local loop = w:start({ "audit", "loop.lua", "--file", "in.jsonl" })
    local match = w:start({ "audit", "match.lua", "--file", "in.jsonl" })
    loop, match = loop:wait(), match:wait()
    assert.same({ 1, 1 }, { loop.code, match.code })
    assert.matches('loop.lua:11: stopped after running for 3 seconds.*"o%-1|a^23"', loop.err)
    assert.matches("match.lua:10: OrderLine.transform was stopped because it never ends", match.err)
  end)
end)

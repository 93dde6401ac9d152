local moves = require("spec.support.moves")
local world = require("spec.support.world")

local line, moved, sorted = world.line, moves.moved, world.sorted

describe("one apply finishes", function()
  for name, rule in pairs({
    ["a fifth of requests throttled"] = { rate = 0.2, status = 429 },
    ["3% of writes lost"] = { kind = "write", rate = 0.03, drop = true },
    ["3% of replies lost"] = { kind = "write", rate = 0.03, drop = true, after_commit = true },
  }) do
    it("with " .. name, function()
      local before, after = moves.many(300, 300)
      local w <close> = moves.planned(before, { container = { ranges = 4 }, simulator = { seed = 1 } })
      w.sim:fault(rule)
      assert.equal(300, w:summary(0, "apply", "plan.run").moves.moved)
      assert.same(after, w:documents())
      assert.is_true(w.sim:stats().fired[1] > 0)
    end)
  end

  for name, rule in pairs({
    ["408"] = { status = 408 },
    ["408 after the commit"] = { status = 408, after_commit = true },
    ["449"] = { status = 449 },
    ["500"] = { status = 500 },
    ["503 after the commit"] = { status = 503, after_commit = true },
    ["410 while a split ends"] = { status = 410, substatus = 1007 },
    ["a connection that breaks after the commit"] = { drop = true, after_commit = true },
    ["a request that times out"] = { hang = true },
    ["a reply that times out"] = { hang = true, after_commit = true },
    ["a split"] = { split = true },
    ["a merge"] = { merge = true },
    ["a change of write region"] = { change_write_region = true },
  }) do
    it("after " .. name, function()
      local simulator = { stale_replica = { not_available = 0.5 }, seed = 1 }
      local w <close> = moves.planned({ line("a#"), line("b?") }, { container = { ranges = 2 }, simulator = simulator })
      rule.nth = 1
      moves.fault(w, rule)
      local timeout = rule.hang and "0.5" or "60"
      assert.equal(2, w:summary(0, "apply", "plan.run", "--timeout", timeout).moves.moved)
      assert.same({ moved("a#"), moved("b?") }, w:documents())
      assert.same({ 1 }, w.sim:stats().fired)
      assert.equal(1, w.sim:stats().writes)
      assert.equal(2, w:summary(0, "verify", "plan.run").checked.as_planned)
    end)
  end
end)

describe("apply", function()
  it("makes one request for each partition when nothing goes wrong", function()
    local w <close> = moves.planned((moves.many(100, 5)))
    w.sim:reset_stats()
    w:expect(0, "apply", "plan.run")
    assert.equal(5 + 1, w.sim:stats().kinds.batch) -- and one for the probe
    assert.equal(1, w.sim:stats().kinds.query)
  end)

  for _, status in ipairs({ 400, 403, 413 }) do
    it("moves the rest of a batch in which one document gets " .. status, function()
      local simulator = { failing_documents = { { id = "o-1|b#", status = status } } }
      local w <close> = moves.planned({ line("a#"), line("b#"), line("c#") }, { simulator = simulator })
      assert.same({ new_id = 2, refused = 1 }, moves.reasons(w:summary(3, "apply", "plan.run")))
      assert.same({ moved("a#"), line("b#"), moved("c#") }, w:documents())
      w.sim:configure({ failing_documents = false })
      assert.equal(3, w:summary(0, "apply", "plan.run").moves.moved)
    end)
  end

  it("finds the document to blame when the whole request is refused", function()
    local w <close> = moves.planned({ line("a#"), line("b#"), line("c#"), line("d#") })
    moves.fault(w, { contains = '"Sku":"c#"', status = 400 })
    assert.same({ new_id = 3, refused = 1 }, moves.reasons(w:summary(3, "apply", "plan.run")))
    assert.same({ moved("a#"), moved("b#"), line("c#"), moved("d#") }, w:documents())
  end)

  it("names clock skew, and changes nothing", function()
    local w <close> = moves.planned({ line("a#") })
    w.sim:configure({ clock_offset = 3600 })
    assert.matches("clock skew", w:expect(1, "apply", "plan.run").err)
    assert.same({ line("a#") }, w:documents())
  end)

  it("writes nothing while a document needs a decision, unless told to with --partial", function()
    local w <close> = moves.planned({ line("a#"), line("b/c") }, { code = 3 })
    w.sim:reset_stats()
    assert.matches("Nothing was written.*%-%-partial", w:expect(3, "apply", "plan.run").err)
    assert.equal(0, w.sim:stats().requests)
    assert.equal(1, w:summary(3, "apply", "plan.run", "--partial").moves.moved)
    assert.same({ moved("a#"), line("b/c") }, w:documents())
    assert.equal(1, w:summary(0, "revert", "plan.run").moves.reverted)
  end)
end)

describe("the probe", function()
  for name, case in pairs({
    ["commits half a batch"] = { { half_batches = true }, "not atomic.*left its probe behind" },
    ["ignores etags"] = { { ignore_etags = true }, "ignores etags.*gave 201 and 204" },
    ["cannot name # in a batch"] = { { unaddressable_in_batch = true }, "cannot name ids with #" },
    ["has two of those faults"] = { { half_batches = true, unaddressable_in_batch = true }, "left its probe behind" },
    ["hides half a batch behind a lazy index"] = { { half_batches = true }, "not atomic", { indexing = "lazy" } },
    ["hides half a batch behind a stale replica"] = { { half_batches = true, stale_replica = true }, "not atomic" },
  }) do
    it("stops apply, and cleans up, where the service " .. name, function()
      local w <close> = moves.planned({ line("a#") }, { simulator = case[1], container = case[3] })
      assert.matches(case[2], w:expect(1, "apply", "plan.run").err)
      assert.same({ line("a#") }, w:documents())
    end)
  end

  it("stops revert too", function()
    local w <close> = moves.planned({ line("a#") })
    w:expect(0, "apply", "plan.run")
    w.sim:configure({ ignore_etags = true })
    assert.matches("unsafe to write to", w:expect(1, "revert", "plan.run").err)
    assert.same({ moved("a#") }, w:documents())
  end)
end)

describe("another writer, between plan and apply,", function()
  it("keeps its update", function()
    local w <close> = moves.planned({ line("a#"), line("b#") })
    w.sim:put("shop", "Orders", line("a#", { extra = '"N":1' }))
    moves.fault(w, { nth = 2, put = line("a#", { extra = '"N":2' }) })
    w:expect(0, "apply", "plan.run")
    assert.same({ moved("a#", { extra = '"N":2' }), moved("b#") }, w:documents())
    assert.equal(2, w:summary(0, "verify", "plan.run").checked.as_planned)
  end)

  it("has its update put through the transform", function()
    local rules = "transform = function(doc) doc.Twice = doc.N * 2 end,"
    local w <close> = moves.planned({ line("a#", { extra = '"N":1' }) }, { rules = rules })
    w.sim:put("shop", "Orders", line("a#", { extra = '"N":5' }))
    w:expect(0, "apply", "plan.run")
    assert.same({ moved("a#", { extra = '"N":5,"Twice":10' }) }, w:documents())
  end)

  it("keeps its delete, through revert as well", function()
    local w <close> = moves.planned({ line("a#"), line("b#") })
    w.sim:delete("shop", "Orders", { "t1" }, "o-1|a^23")
    assert.equal(1, w:summary(0, "apply", "plan.run").moves.gone)
    assert.same({ moved("b#") }, w:documents())
    w:expect(0, "revert", "plan.run")
    assert.same({ line("b#") }, w:documents())
  end)

  it("keeps its twin, which is then a conflict", function()
    local w <close> = moves.planned({ line("a#"), line("b#") })
    w.sim:put("shop", "Orders", moved("a#", { extra = '"N":1' }))
    assert.same({ new_id = 1, twin = 1 }, moves.reasons(w:summary(3, "apply", "plan.run")))
    assert.same(sorted({ line("a#"), moved("a#", { extra = '"N":1' }), moved("b#") }), w:documents())
  end)

  it("keeps a change that leads to another id", function()
    local w <close> = moves.planned({ line("a#") })
    local changed = line("other", { id = "o-1|a^23" })
    w.sim:put("shop", "Orders", changed)
    assert.same({ changed = 1 }, moves.reasons(w:summary(3, "apply", "plan.run")))
    assert.same({ changed }, w:documents())
  end)
end)

describe("another writer, between a commit and its lost reply,", function()
  it("keeps its update", function()
    local w <close> = moves.planned({ line("a#") })
    local summary = moves.lose_reply(w, "apply", function()
      w.sim:put("shop", "Orders", moved("a#", { extra = '"N":1' }))
    end)
    assert.equal(1, summary.moves.moved)
    w:expect(0, "revert", "plan.run")
    assert.same({ line("a#", { extra = '"N":1' }) }, w:documents())
  end)

  it("keeps its delete", function()
    local w <close> = moves.planned({ line("a#") })
    local summary = moves.lose_reply(w, "apply", function()
      w.sim:delete("shop", "Orders", { "t1" }, "o-1|a#")
    end)
    assert.equal(1, summary.moves.gone)
    assert.same({}, w:documents())
  end)

  it("keeps the copy that it added at the old id", function()
    local w <close> = moves.planned({ line("a#") })
    local _, code = moves.lose_reply(w, "apply", function()
      w.sim:put("shop", "Orders", line("a#", { extra = '"N":1' }))
    end)
    assert.equal(3, code)
    assert.same({ moved("a#"), line("a#", { extra = '"N":1' }) }, w:documents())
  end)
end)

describe("a move keeps the exact text of", function()
  for name, extra in pairs({
    dates = '"A":"2025-06-01T08:00:00.000Z","B":"2025-06-01T08:00:00Z","C":"2025-06-01T08:00:00.120000+05:30"',
    ["64-bit integers"] = '"Ticks":638843616001234567,"Max":9223372036854775807,"Over":18446744073709551615',
    floats = '"Mass":1830.402918273645,"Post":7120,"Price":4.50,"Tiny":1E-7',
    ["nulls and nested arrays"] = '"Note":null,"Slots":[null,1,null],"Grid":[[{"k":1}],[]],"Tags":[],"Extra":{}',
    ["escapes, spaces and nested system names"] = '"S": "\\u00e9\\/\\u0000" , "In":{"id":"x","_etag":"y","_ts":1}',
    ["a document near 2 MB"] = '"Pad":"' .. ("x"):rep(2097151 - 200) .. '"',
  }) do
    it(name .. ", also when it is read again and when it goes back", function()
      local before = { line("a?", { extra = extra }), line("b?", { extra = extra }) }
      local w <close> = moves.planned(before)
      w.sim:put("shop", "Orders", before[2])
      w:expect(0, "apply", "plan.run")
      assert.same({ moved("a?", { extra = extra }), moved("b?", { extra = extra }) }, w:documents())
      assert.equal(2, w:summary(0, "verify", "plan.run").checked.as_planned)
      w:expect(0, "revert", "plan.run")
      assert.same(before, w:documents())
    end)
  end

  it("a 64-bit key part", function()
    local text = '{"id":"9007199254740993|x%s","TenantId":"t1","$type":"OrderLine","OrderId":9007199254740993,'
      .. '"Sku":"x?"}'
    local w <close> = moves.planned({ text:format("^3F") })
    w:expect(0, "apply", "plan.run")
    assert.same({ text:format("?") }, w:documents())
  end)
end)

describe("an id that no URL can carry", function()
  local skus, options = { "5%ab?", "cap? ", "no#12" }, { tenant = "Malmö" }
  local before = { line(skus[1], options), line(skus[2], options), line(skus[3], options) }

  it("is held back until the rules say that the app connects in Direct mode", function()
    local w <close> = world.live(before)
    w:write("rules.lua", (world.RULES:gsub('connection_mode = "direct",', "")))
    assert.same({ gateway = 3 }, moves.reasons(w:plan(3)))
    w:expect(3, "apply", "plan.run", "--partial")
    assert.same(before, w:documents())
  end)

  it("moves there and back without ever being in one", function()
    local w <close> = moves.planned(before, { simulator = { log_requests = true } })
    w:expect(0, "apply", "plan.run")
    assert.same({ moved(skus[1], options), moved(skus[2], options), moved(skus[3], options) }, w:documents())
    w:expect(0, "revert", "plan.run")
    assert.same(before, w:documents())
    for _, request in ipairs(w.sim:requests()) do
      assert.is_nil(request.target:find("/docs/."))
      if request.body:find("operationType.*OrderLine") then
        assert.equal('["Malm\\u00f6"]', request.headers["x-ms-documentdb-partitionkey"]:gsub("F6", "f6") .. "")
      end
    end
  end)
end)

describe("verify", function()
  it("is not misled by a stale replica, even after splits", function()
    local simulator = { stale_replica = { not_available = 0.5 }, seed = 1 }
    local w <close> = moves.planned(moves.many(20, 10), { simulator = simulator, container = { ranges = 2 } })
    w:expect(0, "apply", "plan.run")
    w:expect(2, "audit", "rules.lua", "--database", "shop") -- without the tokens, it sees the old state
    w.sim:split("shop", "Orders")
    w.sim:split("shop", "Orders")
    assert.equal(20, w:summary(0, "verify", "plan.run").checked.as_planned)
  end)

  it("says that a plan has not been applied", function()
    local w <close> = moves.planned({ line("a#") })
    assert.equal("cosmid apply plan.run", w:summary(2, "verify", "plan.run").next)
  end)

  it("finds what the old app wrote after the plan", function()
    local w <close> = moves.planned({ line("a#") })
    w.sim:put("shop", "Orders", line("late#"))
    w:expect(0, "apply", "plan.run")
    local summary = w:summary(2, "verify", "plan.run")
    assert.equal("o-1|late^23", summary.findings[1].examples[1].id)
    assert.matches("old version of the app", summary.notes[1])
  end)

  it("tells a later edit from a missing document", function()
    local w <close> = moves.planned({ line("a#"), line("b#"), line("c#") })
    w:expect(0, "apply", "plan.run")
    w.sim:put("shop", "Orders", moved("a#", { extra = '"N":1' }))
    assert.same({ as_planned = 2, written_since = 1 }, w:summary(0, "verify", "plan.run").checked)
    w.sim:delete("shop", "Orders", { "t1" }, "o-1|b#")
    local summary = w:summary(3, "verify", "plan.run")
    assert.same({ missing = 1 }, moves.reasons(summary))
    assert.equal("o-1|b#", summary.findings[1].examples[1].id)
  end)

  it("finds a document that is not what the run says it wrote", function()
    local w <close> = moves.planned({ line("a#", { extra = '"N":18446744073709551615' }) })
    w:expect(0, "apply", "plan.run")
    local db = require("cosmid.native.sqlite").open(w:path("plan.run"), error)
    db:script("UPDATE bodies SET old = replace(old, '551615', '551614')")
    db:close()
    local summary = w:summary(3, "verify", "plan.run")
    assert.same({ altered = 1 }, moves.reasons(summary))
    assert.equal("N: 18446744073709551614 -> 18446744073709551615", summary.findings[1].examples[1].detail)
  end)
end)

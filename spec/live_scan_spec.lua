local world = require("spec.support.world")

local line = world.line

local function audit(w, code, ...)
  return w:summary(code, "audit", "rules.lua", "--database", "shop", ...)
end

local function scans(summary)
  local found = {}
  for _, scope in ipairs(summary.tenants[1].scans) do
    found[scope.container] = scope.scan
  end
  return found
end

-- `count` lines to rewrite and as many that are right, over many partitions.
local function spread(count)
  local documents = {}
  for i = 1, count do
    table.insert(documents, line("gift#" .. i, { tenant = "t" .. i % 37 }))
    table.insert(documents, line("plain" .. i, { tenant = "t" .. i % 37 }))
  end
  return documents
end

describe("partition keys", function()
  local function round_trip(container, partition_key, members)
    local before, after = {}, {}
    for i, member in ipairs(members) do
      local form = '{"id":"o|a%s","$type":"Line","OrderId":"o","Sku":"a#"%s}'
      before[i], after[i] = form:format("^23", member), form:format("#", member)
    end
    container.ranges = 3
    local w <close> = world.live(before, container)
    local rules = [[return { from = "ef10", to = "ef11", connection_mode = "direct", entities = {
      Line = { container = "Orders", key = { "OrderId", "Sku" }, partition_key = %s } } }]]
    w:write("rules.lua", rules:format(partition_key))
    assert.equal(#members, w:plan().counts.rewrite)
    w.sim:fault({ kind = "batch", contains = '"id":"o|a#"', times = 3, drop = true, after_commit = true })
    w:expect(0, "apply", "plan.run")
    assert.same(world.sorted(after), w:documents())
    assert.equal(#members, w:summary(0, "verify", "plan.run").checked.as_planned)
    w:expect(0, "revert", "plan.run")
    assert.same(world.sorted(before), w:documents())
  end

  it("of every kind of value keep their documents apart", function()
    local members = { "" }
    for value in ([[null true false 0 42 -7.5 1e3 9007199254740991 "42" "null" ""]]):gmatch("%S+") do
      table.insert(members, ',"P":' .. value)
    end
    for _, value in ipairs({ "Zürich日本😀", "caf\\u00e9", 'a\\"b\\\\c', "a\\r\\nb", " x ", "\x7F", "a\\/b" }) do
      table.insert(members, ',"P":"' .. value .. '"')
    end
    round_trip({ partition_key = { "/P" } }, '{ "P" }', members)
  end)

  it("may be nested, with odd names", function()
    local members = { ',"A":{"Zip/code":"x"}', ',"A":{"Zip/code":7}', ',"A":{}' }
    round_trip({ partition_key = { '/A/"Zip/code"' } }, '{ { "A", "Zip/code" } }', members)
  end)

  it("may be hierarchical, with null and absent levels", function()
    local members = { ',"A":"t","B":"ü","C":2026', ',"A":"t","B":null', ',"A":"t","C":true', "" }
    round_trip({ partition_key = { "/A", "/B", "/C" } }, '{ "A", "B", "C" }', members)
  end)

  it("may be absent from the model, or from a container that once had none", function()
    round_trip({ partition_key = { "/__partitionKey" } }, "nil", { "" })
    round_trip({ partition_key = { "/_partitionKey" }, system_key = true }, "nil", { "" })
  end)

  it("must be those of the container", function()
    local w <close> = world.live({}, { partition_key = { "/TenantId", "/Region" } })
    local expected = "entity OrderLine: partition_key: the rule has /TenantId, but container Orders is partitioned on "
    assert.matches(
      expected .. "/TenantId, /Region",
      w:expect(1, "audit", "rules.lua", "--database", "shop").err,
      1,
      true
    )
  end)
end)

describe("a scan", function()
  it("goes on through short and empty pages, and paged lists", function()
    local options = { page_size = 7, short_pages = 0.4, empty_pages = 0.4, metadata_page_size = 1, seed = 1 }
    local w <close> = world.live(spread(60), { ranges = 4, throughput = 100000 }, options)
    w.sim:container("shop", "Zebra", { partition_key = { "/TenantId" }, throughput = 400 })
    assert.equal(60, audit(w, 2).counts.rewrite)
    local full = audit(w, 2, "--full")
    assert.same({ 60, 60 }, { full.counts.rewrite, full.counts.ok })
    assert.same({ Orders = "full", Zebra = "foreign" }, scans(full))
  end)

  for _, indexing in ipairs({ "consistent", "none" }) do
    it("sees each document once through splits and merges, with indexing " .. indexing, function()
      local w <close> = world.live(spread(100), { ranges = 3, indexing = indexing }, { page_size = 5 })
      for seed = 1, 4 do
        w.sim:configure({ seed = seed, list_parents = seed % 2 == 0, stale_range_reads = seed % 3 })
        w.sim:clear_faults()
        for i, change in ipairs({ "split", "merge", "merge", "split", "split", "merge" }) do
          w.sim:fault({ kind = { "query", "feed" }, nth = seed + 4 * i, [change] = true })
        end
        local counts = audit(w, 2, "--full").counts
        assert.same({ 100, 100, 0 }, { counts.rewrite, counts.ok, counts.conflict })
        assert.same({ 1, 1, 1, 1, 1, 1 }, w.sim:stats().fired)
      end
    end)
  end

  it("repeats reads that fail in passing", function()
    local w <close> = world.live(spread(20), { ranges = 2 }, { page_size = 2 })
    for i, fault in ipairs({
      { status = 429, retry_after_ms = 5 },
      { status = 408 },
      { status = 503 },
      { status = 410, substatus = 1007 },
      { status = 404, substatus = 1002 },
      { drop = true },
    }) do
      fault.kind, fault.nth = "query", 2 * i
      w.sim:fault(fault)
    end
    assert.equal(20, audit(w, 2, "--full").counts.ok)
    assert.equal(6, w.sim:stats().faults)
  end)

  it("gives no verdict once a page is refused, or is not a page", function()
    local w <close> = world.live({ line("a"), line("b"), line("c") }, {}, { page_size = 1 })
    for _, status in ipairs({ 400, 404, 200 }) do
      w.sim:fault({ kind = "query", nth = 2, status = status })
      assert.equal("", w:expect(1, "audit", "rules.lua", "--database", "shop", "--full").out)
    end
  end)
end)

describe("the server's filter", function()
  it("fetches only what can change and a sample, and finds what a full read does", function()
    local documents = { line("a#"), line("b?"), line("c/"), line("d\\"), line("e^2F"), line("f/", { id = "o-1|f/" }) }
    table.insert(documents, '{"id":"x^23","TenantId":"t1","$type":"Other"}')
    for i = 1, 300 do
      table.insert(documents, line("plain" .. i))
    end
    local w <close> = world.live(documents)
    local filtered = audit(w, 3)
    assert.same({ Orders = "filtered" }, scans(filtered))
    assert.is_true(filtered.counts.ok <= 21)
    assert.matches("Filtered by the server", table.concat(filtered.notes))
    local found = w:findings(3, "audit", "rules.lua", "--database", "shop")
    assert.equal(6, #found)
    assert.same(w:findings(3, "audit", "rules.lua", "--database", "shop", "--full"), found)
  end)

  it("gives way to a full read when the sample disagrees", function()
    local w <close> = world.live({ line("a", { id = "wrong" }), line("b"), line("c#") })
    local summary = audit(w, 3)
    assert.same({ Orders = "full" }, scans(summary))
    assert.same({ 1, 1, 1 }, { summary.counts.unmatched, summary.counts.ok, summary.counts.rewrite })
  end)

  it("never says that there is nothing to do without a full read", function()
    local documents = {}
    for i = 1, 100 do
      documents[i] = line("plain" .. i)
    end
    local w <close> = world.live(documents)
    local quiet = audit(w, 0)
    assert.same({ "nothing", "full", 100 }, { quiet.verdict, scans(quiet).Orders, quiet.counts.ok })
    w.sim:put("shop", "Orders", line("last", { id = "written by hand" }))
    assert.equal(1, audit(w, 3).counts.unmatched)
  end)

  it("is not used with hooks, older formats or an index that may miss documents", function()
    for _, case in ipairs({
      { rules = world.rules_with("transform = function() end,") },
      { rules = world.rules_with("match = function() return true end,") },
      { rules = world.RULES:gsub("ef10", "ef9") },
      { indexing = "lazy" },
      { indexing = "none" },
    }) do
      local w <close> = world.live({ line("a#"), line("b") }, { indexing = case.indexing })
      w:write("rules.lua", case.rules or world.RULES)
      w.sim:put("shop", "Orders", line("new#"))
      local summary = audit(w, 2)
      assert.same({ "full", 2, 1 }, { scans(summary).Orders, summary.counts.rewrite, summary.counts.ok })
    end
  end)
end)

describe("a container that no rule names", function()
  for _, indexing in ipairs({ "consistent", "none" }) do
    it("is searched for what an older EF wrote, with indexing " .. indexing, function()
      local w <close> = world.live({ line("a#") })
      w.sim:container("shop", "Forgotten", { partition_key = { "/id" }, indexing = indexing })
      w.sim:load("shop", "Forgotten", { '{"id":"lease"}', '{"id":"a^|b"}', '{"id":"T|1","Discriminator":"T"}' })
      assert.equal(0, audit(w, 2).counts.unruled)
      w.sim:put("shop", "Forgotten", '{"id":"a|b^23"}')
      assert.equal(1, audit(w, 3).counts.unruled)
      assert.same({ Orders = "filtered" }, scans(audit(w, 2, "--container", "Orders")))
      w:write("rules.lua", (world.RULES:gsub("ef10", "ef9")))
      assert.equal(2, audit(w, 3).counts.unruled)
      w:write("rules.lua", (world.RULES:gsub('"ef10"', '{ "ef8", "ef10" }')))
      assert.equal(3, audit(w, 3).counts.unruled)
      w.sim:put("shop", "Forgotten", '{"id":"Cat|1","Kind":"Cat"}')
      assert.equal(4, audit(w, 3).counts.unruled)
    end)

    it("is searched for raw ids that the target escapes, with indexing " .. indexing, function()
      local w <close> = world.live({ line("plain") })
      w.sim:container("shop", "Forgotten", { partition_key = { "/Kind" }, indexing = indexing })
      w.sim:load("shop", "Forgotten", { '{"id":"USER#1"}', '{"id":"a|b"}' })
      assert.equal(0, audit(w, 0, "--reverse").counts.unruled)
      w.sim:load("shop", "Forgotten", { '{"id":"a|b#"}', '{"id":"a|b?c"}', '{"id":"a/b|c"}', '{"id":"a|\\\\"}' })
      assert.equal(0, audit(w, 0).counts.unruled)
      assert.equal(4, audit(w, 3, "--reverse").counts.unruled)
      w:write("rules.lua", world.rules_with('policy = "switch",'))
      assert.equal(4, audit(w, 3).counts.unruled)
    end)
  end

  it("is left out, with a note, where the role may not list containers", function()
    local w <close> = world.live({ line("a#") })
    w.sim:fault({ kind = "metadata", nth = 1, status = 403, substatus = 5301 })
    assert.matches("may not list containers", table.concat(audit(w, 2).notes))
  end)
end)

describe("--partition", function()
  for _, indexing in ipairs({ "consistent", "none" }) do
    it("narrows an audit and an apply to one value, with indexing " .. indexing, function()
      local odd = "o'x\" OR true"
      local documents = { line("a#"), line("a#", { tenant = odd }), (line("a#"):gsub('"t1"', "42")), line("b") }
      local w <close> = world.live(documents, { indexing = indexing, ranges = 2 })
      for _, value in ipairs({ "t1", odd, "42" }) do
        local summary = audit(w, 2, "--partition", value)
        assert.equal(1, summary.counts.rewrite)
        assert.matches("Only partition", table.concat(summary.notes))
      end
      audit(w, 3, "--partition", "mistyped")
      w:plan()
      assert.matches("no move in partition", w:expect(0, "apply", "plan.run", "--partition", "mistyped").err)
      assert.equal("cosmid apply plan.run --partition t1", w:summary(2, "verify", "plan.run", "--partition", "t1").next)
      local canary = w:summary(0, "apply", "plan.run", "--partition", odd)
      assert.equal(1, canary.moves.moved)
      assert.matches("^cosmid verify plan.run %-%-partition ", canary.next)
      w:expect(0, "verify", "plan.run", "--partition", odd)
      assert.equal(2, w:summary(2, "verify", "plan.run").counts.rewrite)
    end)
  end
end)

describe("a document that is written during a scan", function()
  it("is planned once, as it was last read", function()
    local documents = {}
    for i = 1, 8 do
      documents[i] = line("gift#" .. i)
    end
    local w <close> = world.live(documents, {}, { page_size = 2 })
    local again = line("gift#1", { extra = '"Again":true' })
    w.sim:fault({ kind = "query", nth = 2, delete = { partition_key = { "t1" }, id = "o-1|gift^231" } })
    w.sim:fault({ kind = "query", nth = 3, put = again })
    local plan = w:summary(0, "plan", "rules.lua", "--database", "shop", "--full", "--run", "plan.run")
    assert.same({ 8, 0 }, { plan.counts.rewrite, plan.counts.conflict })

    w.sim:clear_faults()
    w.sim:reset_stats()
    w:expect(0, "apply", "plan.run")
    assert.equal(2, w.sim:stats().kinds.batch) -- the probe and the moves: no etag was out of date
    assert.equal((again:gsub("%^23", "#")), w:documents()[1])
  end)
end)

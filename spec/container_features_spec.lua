local cjson = require("cjson")
local moves = require("spec.support.moves")
local world = require("spec.support.world")

local line, moved = world.line, moves.moved

describe("unique keys", function()
  local container = { unique_keys = { "/Code" } }

  it("do not make a document clash with itself", function()
    local before = { line("a#", { extra = '"Code":1' }), line("b#", { extra = '"Code":2' }) }
    local w <close> = moves.planned(before, { container = container })
    assert.equal(2, w:summary(0, "apply", "plan.run").moves.moved)
    w:expect(0, "revert", "plan.run")
    assert.same(before, w:documents())
  end)

  it("refuse only the document whose transform makes it clash", function()
    local before = { line("a#", { extra = '"Code":1' }), line("b#", { extra = '"Code":2' }) }
    local rules = "transform = function(doc) doc.Code = 2 end,"
    local w <close> = moves.planned(before, { container = container, rules = rules })
    assert.matches("unique key", w:summary(3, "apply", "plan.run").findings[1].examples[1].detail)
    assert.same({ before[1], moved("b#", { extra = '"Code":2' }) }, w:documents())
  end)
end)

describe("a document that expires", function()
  local DAY = 86400
  local container, written = { default_ttl = 10 * DAY }, os.time() - 3 * DAY
  local OLD = line("a#", { extra = '"_ts":' .. written })

  -- Whole days from the first write to each stored document's end, by id.
  local function lifetimes(w)
    local days = {}
    for _, text in ipairs(w.sim:documents("shop", "Orders")) do
      local doc = cjson.decode(text)
      days[doc.id] = (doc._ts + (doc.ttl or container.default_ttl) - written + DAY / 2) // DAY
    end
    return days
  end

  it("is blocked until the rule says what to do", function()
    local w <close> = moves.planned({ OLD, line("b#", { extra = '"ttl":-1' }) }, { container = container, code = 3 })
    assert.same({ expires = 1, new_id = 1 }, moves.reasons(w.summary_of_plan))
  end)

  it("is not one where the container has expiry off", function()
    local w <close> = moves.planned({ line("a#", { extra = '"ttl":5' }) }, { rules = 'ttl = "preserve",' })
    w:expect(0, "apply", "plan.run")
    assert.same({ moved("a#", { extra = '"ttl":5' }) }, w:documents())
  end)

  it("starts its life again with restart", function()
    local w <close> = moves.planned({ OLD }, { container = container, rules = 'ttl = "restart",' })
    w:expect(0, "apply", "plan.run")
    assert.same({ moved("a#") }, w:documents())
    assert.same({ ["o-1|a#"] = 13 }, lifetimes(w))
  end)

  it("keeps its deadline with preserve, through kills and revert", function()
    local w <close> = moves.planned({ OLD }, { container = container, rules = 'ttl = "preserve",' })
    moves.kill(w, "apply")
    w:expect(0, "apply", "plan.run")
    assert.same({ ["o-1|a#"] = 10 }, lifetimes(w))
    assert.equal(1, w:summary(0, "verify", "plan.run").checked.as_planned)
    moves.kill(w, "revert")
    w:expect(0, "revert", "plan.run")
    assert.same({ ["o-1|a^23"] = 10 }, lifetimes(w))
  end)

  it("stays gone if it expired after the plan", function()
    local w <close> = moves.planned({ line("a#", { extra = '"ttl":100' }) }, {
      container = container,
      rules = 'ttl = "restart",',
    })
    w.sim:configure({ clock_offset = 200 })
    assert.equal(1, w:summary(0, "apply", "plan.run").moves.gone)
    assert.same({}, w:documents())
  end)

  it("only because of a transform is safe again after revert", function()
    local rules = 'ttl = "preserve", transform = function(doc) doc.ttl = doc.ttl or 3600 end,'
    local w <close> = moves.planned({ line("a#") }, { container = { default_ttl = -1 }, rules = rules })
    w:expect(0, "apply", "plan.run")
    w:expect(0, "revert", "plan.run")
    assert.same({ line("a#") }, w:documents())
  end)

  it("gets the whole life that a transform gives it, however old it is", function()
    local rules = ('ttl = "preserve", transform = function(doc) doc.ttl = doc.ttl or %d end,'):format(2 * DAY)
    for _, default_ttl in ipairs({ -1, 10 * DAY }) do
      local w <close> = moves.planned({ OLD }, { container = { default_ttl = default_ttl }, rules = rules })
      w:expect(0, "apply", "plan.run")
      assert.same({ moved("a#", { extra = '"ttl":' .. 2 * DAY }) }, w:documents())
      w:expect(0, "verify", "plan.run")
    end
  end)

  it("gets the whole life that resolve gives it", function()
    local twin = moved("a#", { extra = '"_ts":' .. written })
    local rules = 'ttl = "preserve", resolve = function(old) old.ttl = 3600 return old end,'
    local w <close> = moves.planned({ OLD, twin }, { container = container, rules = rules })
    w:expect(0, "apply", "plan.run")
    assert.same({ moved("a#", { extra = '"ttl":3600' }) }, w:documents())
  end)

  it("cannot keep its deadline under a transform that would reset it", function()
    local w <close> = world.live({ line("a#", { extra = '"ttl":3600' }) }, container)
    w:write("rules.lua", world.rules_with('ttl = "preserve", transform = function(doc) doc.ttl = 3600 end,'))
    assert.matches("its own output again %(ttl", w:expect(1, "audit", "rules.lua", "--database", "shop").err)
  end)

  it("is not moved by a plan that saw another default, but can go back", function()
    local w <close> = moves.planned({ OLD }, { container = container, rules = 'ttl = "preserve",' })
    w.sim:default_ttl("shop", "Orders", -1)
    assert.matches("has changed from 864000 to %-1", w:expect(1, "apply", "plan.run").err)
    assert.equal(0, w.sim:stats().writes)
    w.sim:default_ttl("shop", "Orders", container.default_ttl)
    w:expect(0, "apply", "plan.run")
    w.sim:default_ttl("shop", "Orders", -1)
    w:expect(0, "revert", "plan.run")
    assert.same({ line("a#") }, w:documents())
  end)

  it("keeps its deadline in revert though the default is now shorter than its age", function()
    local w <close> = moves.planned({ OLD }, { container = container, rules = 'ttl = "preserve",' })
    w:expect(0, "apply", "plan.run")
    w.sim:default_ttl("shop", "Orders", DAY)
    w:expect(0, "revert", "plan.run")
    assert.same({ ["o-1|a^23"] = 10 }, lifetimes(w))
  end)

  it("keeps its deadline however long its write is throttled", function()
    local w <close> = moves.planned({ OLD }, { container = container, rules = 'ttl = "preserve",' })
    moves.fault(w, { nth = 1, status = 429, retry_after_ms = 3100 })
    local started = os.time()
    w:expect(0, "apply", "plan.run")
    assert.is_true(cjson.decode(w:documents()[1]).ttl <= written + 10 * DAY - started - 2)
  end)

  it("and its twin each get their own deadline back", function()
    local twin = moved("a#", { extra = '"_ts":' .. written + DAY })
    local rules = 'ttl = "preserve", resolve = function(_, twin) return twin end,'
    local w <close> = moves.planned({ OLD, twin }, { container = container, rules = rules })
    w:expect(0, "apply", "plan.run")
    assert.same({ ["o-1|a#"] = 11 }, lifetimes(w))
    w:expect(0, "revert", "plan.run")
    assert.same({ ["o-1|a^23"] = 10, ["o-1|a#"] = 11 }, lifetimes(w))
  end)
end)

describe("a multi-write account", function()
  it("needs --writers-stopped, in both directions", function()
    local w <close> = moves.planned({ line("a#") }, { simulator = { multi_write = true } })
    for _, step in ipairs({ { "apply", line("a#"), moved("a#") }, { "revert", moved("a#"), line("a#") } }) do
      assert.matches("%-%-writers%-stopped", w:expect(1, step[1], "plan.run").err)
      assert.same({ step[2] }, w:documents())
      w:expect(0, step[1], "plan.run", "--writers-stopped")
      assert.same({ step[3] }, w:documents())
    end
  end)
end)

describe("a container", function()
  for _, path in ipairs({ "/id", "/Sku", "/TenantId" }) do
    it("is refused if it encrypts " .. path, function()
      local w <close> = world.live({ line("a#") }, { encrypted_paths = { path } })
      assert.matches(path:sub(2) .. " encrypted", w:expect(1, "audit", "rules.lua", "--database", "shop").err)
    end)
  end

  it("is refused if it is partitioned on /id", function()
    local w <close> = world.live({ line("a#") }, { partition_key = { "/id" } })
    assert.matches("a new id is a new partition", w:expect(1, "audit", "rules.lua", "--database", "shop").err)
    w:write("rules.lua", world.rules_with('key = { "OrderId", "Sku" }, partition_key = { "id" },'))
    assert.same({ partition = 1 }, moves.reasons(w:plan(3)))
  end)

  for _, indexing in ipairs({ "lazy", "none" }) do
    it("with indexing " .. indexing .. " is read in full, and no write relies on its index", function()
      local w <close> = moves.planned({ line("a#"), line("b#") }, { container = { indexing = indexing } })
      assert.equal("full", w.summary_of_plan.tenants[1].scans[1].scan)
      w.sim:put("shop", "Orders", line("a#", { extra = '"N":1' }))
      moves.kill(w, "apply", 2)
      assert.equal(2, w:summary(0, "apply", "plan.run").moves.moved)
      assert.same({ moved("a#", { extra = '"N":1' }), moved("b#") }, w:documents())
      assert.equal(2, w:summary(0, "verify", "plan.run").checked.as_planned)
    end)
  end

  it("with eventual consistency has its lost replies settled on the primary", function()
    local w <close> = moves.planned({ line("a#") }, { simulator = { consistency = "Eventual", stale_replica = true } })
    moves.kill(w, "apply")
    assert.equal(1, w:summary(0, "apply", "plan.run").moves.moved)
  end)

  it("is read whole through splits and merges", function()
    local w <close> = world.live(moves.many(60, 20), { ranges = 2 }, { page_size = 5, stale_range_reads = 1, seed = 1 })
    w.sim:fault({ kind = "query", nth = 4, times = 2, split = true })
    w.sim:fault({ kind = "query", nth = 10, merge = true })
    assert.equal(60, w:plan().counts.rewrite)
    assert.same({ 2, 1 }, w.sim:stats().fired)
  end)

  it("has a change feed, whose readers the plan warns of", function()
    local w <close> = moves.planned({ line("a#") })
    assert.matches("Change feed readers.*no delete", table.concat(w.summary_of_plan.notes))
  end)
end)

local moves = require("spec.support.moves")
local world = require("spec.support.world")

local line, moved, sorted = world.line, moves.moved, world.sorted

describe("twins", function()
  local OLD, TWIN = line("a#", { extra = '"N":1,"In":{"K":[1]}' }), moved("a#", { extra = '"N":2,"In":{"K":[3]}' })
  local SUM = "resolve = function(old, twin) twin.N = twin.N + old.N return twin end,"
  local KEEP_TWIN = "resolve = function(_, twin) return twin end,"
  local MERGED = moved("a#", { extra = '"N":3,"In":{"K":[3]}' })

  it("are a conflict that shows the fields that differ", function()
    local w <close> = moves.planned({ OLD, TWIN }, { code = 3 })
    local finding = w.summary_of_plan.findings[1]
    assert.equal("twin", finding.code)
    assert.matches("N: 1 -> 2; In.K[0]: 1 -> 3", finding.examples[1].detail, 1, true)
    w:expect(3, "apply", "plan.run", "--partial")
    assert.same({ TWIN, OLD }, w:documents())
  end)

  it("are not merged if no batch could part them again", function()
    local large = { extra = ('"Pad":"%s"'):format(("x"):rep(1100000)) }
    local w <close> = moves.planned({ line("a#", large), moved("a#", large) }, { rules = KEEP_TWIN, code = 3 })
    assert.matches("^together they are over 2 MB", w.summary_of_plan.findings[1].examples[1].detail)
  end)

  it("are merged by resolve, and parted again by revert", function()
    local w <close> = moves.planned({ OLD, TWIN }, { rules = SUM })
    for _ = 1, 2 do
      w:expect(0, "apply", "plan.run")
      assert.same({ MERGED }, w:documents())
      w:expect(0, "verify", "plan.run")
      w:expect(0, "revert", "plan.run")
      assert.same({ TWIN, OLD }, w:documents())
    end
  end)

  it("are merged once, whatever becomes of the reply", function()
    local w <close> = moves.planned({ OLD, TWIN }, { rules = SUM })
    moves.kill(w, "apply")
    w:expect(0, "apply", "plan.run")
    assert.same({ MERGED }, w:documents())
  end)

  it("are merged as they are now, if one came or changed after the plan", function()
    for _, documents in ipairs({ { OLD }, { OLD, moved("a#", { extra = '"N":50' }) } }) do
      local w <close> = moves.planned(documents, { rules = SUM })
      w.sim:put("shop", "Orders", TWIN)
      w:expect(0, "apply", "plan.run")
      assert.same({ MERGED }, w:documents())
    end
  end)

  it("do not bring back an old document that was deleted before the merge", function()
    local w <close> = moves.planned({ OLD, TWIN }, { rules = KEEP_TWIN })
    w.sim:delete("shop", "Orders", { "t1" }, "o-1|a^23")
    assert.equal(1, w:summary(0, "apply", "plan.run").moves.gone)
    w:expect(2, "revert", "plan.run")
    assert.same({ TWIN }, w:documents())
  end)

  it("do not bring back one that was deleted while the reply to its revert was lost", function()
    local w <close> = moves.planned({ OLD, TWIN }, { rules = KEEP_TWIN })
    w:expect(0, "apply", "plan.run")
    local _, code = moves.lose_reply(w, "revert", function()
      w.sim:delete("shop", "Orders", { "t1" }, "o-1|a^23")
    end)
    assert.equal(3, code)
    assert.same({ TWIN }, w:documents())
  end)

  it("do not bring back one that was deleted before a second apply, which was killed", function()
    local w <close> = moves.planned({ OLD, TWIN }, { rules = KEEP_TWIN })
    w:expect(0, "apply", "plan.run")
    w:expect(0, "revert", "plan.run")
    w.sim:delete("shop", "Orders", { "t1" }, "o-1|a^23")
    w.sim:fault({ kind = "query", contains = "o-1|a", nth = 1, hang = true })
    local process = w:start({ "apply", "plan.run" })
    world.wait_until(function()
      return w.sim:stats().held > 0
    end)
    process:kill()
    process:wait()
    w:expect(0, "revert", "plan.run")
    assert.same({ TWIN }, w:documents())
  end)
end)

describe("a stranded document", function()
  local SWITCH = 'policy = "switch",'

  it("is moved to the escaped id by its _rid, with another writer's change", function()
    local w <close> = moves.planned({ moved("3/8"), moved("a\\b"), moved("c#") }, { rules = SWITCH })
    assert.same({ unstrand = 2, new_id = 1 }, moves.reasons(w.summary_of_plan))
    w.sim:put("shop", "Orders", moved("3/8", { extra = '"N":1' }))
    for _ = 1, 2 do
      w:expect(0, "apply", "plan.run")
      assert.same({ line("3/8", { extra = '"N":1' }), line("a\\b"), line("c#") }, w:documents())
      w:expect(0, "revert", "plan.run")
      assert.same({ moved("3/8", { extra = '"N":1' }), moved("a\\b"), moved("c#") }, w:documents())
    end
  end)

  for _, indexing in ipairs({ "consistent", "lazy" }) do
    it("is found again after a kill, with a stale replica and " .. indexing .. " indexing", function()
      local options = { rules = SWITCH, simulator = { stale_replica = true }, container = { indexing = indexing } }
      local w <close> = moves.planned({ moved("3/8") }, options)
      moves.kill(w, "apply")
      assert.equal(1, w:summary(0, "apply", "plan.run").moves.moved)
      w.sim:settle()
      moves.kill(w, "revert")
      assert.equal(1, w:summary(0, "revert", "plan.run").moves.reverted)
      assert.same({ moved("3/8") }, w:documents())
    end)
  end

  it("is never made", function()
    local w <close> = moves.planned({ line("3/8in") }, { code = 3 })
    assert.same({ slash = 1 }, moves.reasons(w.summary_of_plan))
    w:expect(3, "apply", "plan.run", "--partial")
    assert.equal(0, w.sim:stats().writes)
  end)

  for _, policy in ipairs({ "switch", "rewrite" }) do
    it("stays a conflict if it has a twin, even with resolve and the policy " .. policy, function()
      local rules = ("policy = %q, resolve = function(old) return old end,"):format(policy)
      local w <close> = moves.planned({ line("3/8in"), moved("3/8in") }, { rules = rules, code = 3 })
      assert.equal(1, moves.reasons(w.summary_of_plan).stranded_twin)
      w:expect(3, "apply", "plan.run", "--partial")
      assert.equal(0, w.sim:stats().writes)
    end)
  end
end)

describe("a new id", function()
  it("that two documents want goes to neither", function()
    local before = { line("Ab"), line("aB") }
    local w <close> = moves.planned(before, { rules = "transform = function(d) d.Sku = d.Sku:lower() end,", code = 3 })
    assert.same({ contested = 2 }, moves.reasons(w.summary_of_plan))
    w:expect(3, "apply", "plan.run", "--partial")
    assert.same(sorted(before), w:documents())
  end)

  it("that another entity holds is a conflict, but only in the same partition", function()
    local holder = '{"id":"o-1|a#","TenantId":"t1","$type":"Other"}'
    local w <close> = moves.planned({ line("a#"), line("a#", { tenant = "t2" }), holder }, { code = 3 })
    assert.equal(1, moves.reasons(w.summary_of_plan).taken)
    w:expect(3, "apply", "plan.run", "--partial")
    assert.same(sorted({ line("a#"), moved("a#", { tenant = "t2" }), holder }), w:documents())
  end)
end)

describe("documents that want each other's ids", function()
  local RULES = "transform = function(doc) doc.Sku, doc.Next = doc.Next or doc.Sku, nil end,"

  local function link(sku, next_sku)
    return line(sku, { extra = ('"Was":%q,"Next":%q'):format(sku, next_sku) })
  end

  local function landed(sku, was)
    return line(sku, { extra = ('"Was":%q'):format(was) })
  end

  local CHAIN = { link("1", "2"), link("2", "3"), link("3", "4") }

  for _, nth in ipairs({ 1, 2, 3 }) do
    it(("move in order, there and back, through a kill at link %d"):format(nth), function()
      local w <close> = moves.planned(CHAIN, { rules = RULES })
      moves.kill(w, "apply", nth)
      w:expect(0, "apply", "plan.run")
      assert.same({ landed("2", "1"), landed("3", "2"), landed("4", "3") }, w:documents())
      assert.equal(3, w:summary(0, "verify", "plan.run").checked.as_planned)
      moves.kill(w, "revert", nth)
      w:expect(0, "revert", "plan.run")
      assert.same(CHAIN, w:documents())
    end)
  end

  it("stay where they are if the head of the chain cannot move", function()
    local w <close> = moves.planned(CHAIN, { rules = RULES })
    w.sim:put("shop", "Orders", '{"id":"o-1|4","TenantId":"t1"}')
    assert.same({ taken = 3 }, moves.reasons(w:summary(3, "apply", "plan.run")))
    assert.equal(0, w.sim:stats().writes)
  end)

  it("are not mistaken for each other when one is deleted before revert", function()
    local w <close> = moves.planned({ CHAIN[1], CHAIN[2] }, { rules = RULES })
    w:expect(0, "apply", "plan.run")
    w.sim:put("shop", "Orders", landed("2", "edited"))
    w.sim:delete("shop", "Orders", { "t1" }, "o-1|3")
    local states = w:summary(3, "revert", "plan.run").moves
    assert.same({ 1, 1, 0 }, { states.moved, states.gone, states.reverted })
  end)

  it("are a conflict if they form a cycle", function()
    local w <close> = moves.planned({ link("1", "2"), link("2", "1"), link("5", "6") }, { rules = RULES, code = 3 })
    assert.same({ cycle = 2, new_id = 1 }, moves.reasons(w.summary_of_plan))
    w:expect(3, "apply", "plan.run", "--partial")
    assert.same({ link("1", "2"), link("2", "1"), landed("6", "5") }, w:documents())
  end)
end)

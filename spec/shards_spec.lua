local moves = require("spec.support.moves")
local world = require("spec.support.world")

local line = world.line

local function planned_world()
  local before, after = {}, {}
  for i = 1, 60 do
    local tenant = "t" .. i % 30
    before[i] = line("a#" .. i, { tenant = tenant })
    after[i] = line("a#" .. i, { tenant = tenant, id = "o-1|a#" .. i })
  end
  local w = world.live(before, { ranges = 3 })
  w:plan()
  return w, world.sorted(before), world.sorted(after)
end

local function apply_shares(w, ...)
  local job = "cp plan.run share-{}.run && cosmid apply share-{}.run --shard {}/3"
  job = job:gsub("cosmid", '"$COSMID"')
  w:expect(0, { program = "parallel", env = { COSMID = world.executable }, "--will-cite", job, ":::", ... })
end

describe("shards", function()
  it("each move their share under GNU parallel, and report says which is missing", function()
    local w <close>, before, after = planned_world()
    apply_shares(w, "1", "3")
    local partial = w:summary(0, "report", "share-1.run", "share-3.run", "share-1.run")
    assert.same({ count = 3, done = { 1, 3 }, unfinished = {}, missing = { 2 } }, partial.shards)
    assert.equal("rewrite", partial.verdict)
    assert.equal(partial.moves.planned, w:summary(2, "audit", "rules.lua", "--database", "shop").counts.rewrite)
    assert.matches("[Mm]issing", w:expect(0, "report", "share-1.run", "share-3.run").out)

    apply_shares(w, "2")
    local whole = w:summary(0, "report", "share-1.run", "share-2.run", "share-3.run")
    assert.same({ "applied", 60, { 1, 2, 3 } }, { whole.verdict, whole.moves.moved, whole.shards.done })
    assert.same(after, w:documents())
    local checked = 0
    for share = 1, 3 do
      checked = checked + w:summary(0, "verify", ("share-%d.run"):format(share)).checked.as_planned
    end
    assert.equal(60, checked)

    for share, code in ipairs({ 2, 2, 0 }) do -- each ends with an audit, which sees the shares that are still moved
      w:expect(code, "revert", ("share-%d.run"):format(share))
    end
    assert.same(before, w:documents())
    assert.equal(60, w:summary(0, "report", "share-1.run", "share-2.run", "share-3.run").moves.reverted)
  end)

  for kind, sku in pairs({ ["keeps the id"] = "a", ["moves the document"] = "a#" }) do
    it("are reverted only by their own copies, with a transform that " .. kind, function()
      local before = {}
      for i = 1, 12 do
        before[i] = line(sku, { tenant = "t" .. i })
      end
      local w <close> = moves.planned(before, { rules = "transform = function(doc) doc.V = 2 end," })
      apply_shares(w, "1", "2", "3")
      local whole = w:summary(2, "revert", "plan.run")
      assert.same({ { moved_elsewhere = 12 } }, { moves.reasons(whole), whole.next })
      for share, code in ipairs({ 2, 2, 0 }) do
        assert.is_nil(w:summary(code, "revert", ("share-%d.run"):format(share)).next)
      end
      assert.same(world.sorted(before), w:documents())
    end)
  end

  it("show a merge that another copy made", function()
    local before = { moves.moved("a#", { extra = '"N":2' }), line("a#", { extra = '"N":1' }) }
    local w <close> = moves.planned(before, { rules = "resolve = function(old) return old end," })
    w:write("copy.run", w:read("plan.run"))
    w:expect(0, "apply", "copy.run", "--shard", "1/1")
    assert.same({ moved_elsewhere = 1 }, moves.reasons(w:summary(2, "revert", "plan.run")))
    w:expect(0, "revert", "copy.run")
    w:expect(0, "revert", "plan.run")
  end)

  it("name a copy that has lost a body", function()
    local w <close> = planned_world()
    w:expect(0, { program = "sqlite3", "plan.run", "DELETE FROM bodies" })
    assert.matches("plan.run is damaged", w:expect(1, "apply", "plan.run", "--shard", "1/1").err)
  end)

  it("add up when the copies were made after a rehearsal", function()
    local w <close>, _, after = planned_world()
    w:expect(0, "apply", "plan.run")
    w:expect(0, "revert", "plan.run")
    apply_shares(w, "1", "2", "3")
    assert.equal(60, w:summary(0, "report", "share-1.run", "share-2.run", "share-3.run").moves.moved)
    assert.same(after, w:documents())
  end)

  it("can be run again from a fresh copy, and one that failed is unfinished", function()
    local w <close>, _, after = planned_world()
    w:write("failed.run", w:read("plan.run"))
    w.sim:fault({ kind = "batch", nth = 4, times = 100, status = 403 })
    w:expect(1, "apply", "failed.run", "--shard", "2/3")
    assert.same({ 2 }, w:summary(0, "report", "failed.run", "plan.run").shards.unfinished)
    w.sim:clear_faults()
    apply_shares(w, "1", "2", "3")
    assert.equal(60, w:summary(0, "report", "share-1.run", "share-2.run", "share-3.run").moves.moved)
    assert.same(after, w:documents())
  end)

  it("count from 1, and copies of different plans are not added up", function()
    local w <close> = planned_world()
    assert.matches("I from 1 to N", w:expect(1, "apply", "plan.run", "--shard", "0/3").err)
    w:expect(0, "plan", "rules.lua", "--database", "shop", "--run", "other.run")
    assert.matches("not copies of one plan", w:expect(1, "report", "plan.run", "other.run").err)
  end)
end)

describe("report", function()
  it("reads a run file while apply works on it", function()
    local w <close>, _, after = planned_world()
    w:write("copy.run", w:read("plan.run"))
    w.sim:fault({ kind = "batch", nth = 5, hold = true })
    local apply = w:start({ "apply", "plan.run" })
    world.wait_until(function()
      return w.sim:stats().held == 1
    end)
    local states = w:summary(0, "report", "plan.run").moves
    assert.same({ 0, 60 }, { states.planned, states.moving + states.moved })
    assert.equal(0, w:summary(0, "report", "copy.run", "plan.run").moves.planned)
    assert.is_true(apply:is_running())
    w.sim:release()
    assert.equal(0, apply:wait().code)
    assert.same(after, w:documents())
  end)
end)

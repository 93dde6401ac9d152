local world = require("spec.support.world")

local line = world.line

describe("a migration over REST", function()
  it("audits, plans, applies, verifies and reverts", function()
    local before = { line("gift#card"), line("what?", { tenant = "t2" }), line("plain"), line("shoes^2Fred") }
    local w <close> = world.live(before, { ranges = 3 })
    assert.equal(2, w:summary(2, "audit", "rules.lua", "--database", "shop").counts.rewrite)
    assert.equal("rewrite", w:plan().verdict)
    assert.same(world.sorted(before), w:documents())

    assert.equal(2, w:summary(0, "apply", "plan.run").moves.moved)
    local after = {
      line("gift#card", { id = "o-1|gift#card" }),
      line("what?", { tenant = "t2", id = "o-1|what?" }),
      line("plain"),
      line("shoes^2Fred"),
    }
    assert.same(world.sorted(after), w:documents())
    assert.same({ as_planned = 2, written_since = 0 }, w:summary(0, "verify", "plan.run").checked)
    assert.equal("applied", w:summary(0, "report", "plan.run").verdict)
    assert.equal("nothing", w:summary(0, "audit", "rules.lua", "--database", "shop").verdict)

    assert.equal(2, w:summary(0, "revert", "plan.run").moves.reverted)
    assert.same(before, w:documents())
    w:expect(0, "apply", "plan.run")
    assert.same(after, w:documents())
  end)
end)

describe("a migration of an export", function()
  it("changes the ids and no other byte", function()
    local w <close> = world.new()
    w:write("in.json", "[\r\n  " .. line("a#", { extra = '"Price": 4.50' }) .. " ,\r\n" .. line("b") .. "]\n")
    w:expect(0, "plan", "rules.lua", "--file", "in.json", "--run", "plan.run")
    w:expect(2, "verify", "plan.run")
    w:expect(0, "apply", "plan.run", "--out", "out.json")
    assert.equal((w:read("in.json"):gsub("%^23", "#")), w:read("out.json"))
    assert.equal(1, w:summary(0, "verify", "plan.run").checked.as_planned)
  end)
end)

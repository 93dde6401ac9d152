local moves = require("spec.support.moves")
local sqlite = require("cosmid.native.sqlite")
local uv = require("luv")
local world = require("spec.support.world")

local line, moved = world.line, moves.moved

describe("apply, when it is cut short,", function()
  it("finishes after SIGKILL, and writes nothing twice", function()
    local before, after = moves.many(60, 30)
    local w <close> = moves.planned(before)
    w.sim:reset_stats()
    moves.kill(w, "apply", 3)
    assert.is_true(w:summary(0, "report", "plan.run").moves.moving > 0)
    assert.equal(60, w:summary(0, "apply", "plan.run").moves.moved)
    assert.same(after, w:documents())
    assert.equal(30, w.sim:stats().writes)
    assert.equal(60, w:summary(0, "verify", "plan.run").checked.as_planned)
  end)

  it("has the session tokens of every move that it recorded", function()
    local w <close> = moves.planned({ line("a#"), line("b#") }, { simulator = { stale_replica = true } })
    w.sim:put("shop", "Orders", line("b#", { extra = '"N":1' }))
    w.sim:delete("shop", "Orders", { "t1" }, "o-1|a^23")
    moves.kill(w, "apply", 2) -- by now it has recorded that the first is gone
    local summary = w:summary(2, "verify", "plan.run")
    assert.same({ 1, 1 }, { summary.moves.gone, summary.counts.rewrite })
  end)

  it("does not transform a document again after a kill", function()
    local rules = "transform = function(doc) if not doc.Done then doc.N, doc.Done = doc.N * 100, true end end,"
    local w <close> = moves.planned({ line("a", { extra = '"N":2' }) }, { rules = rules })
    moves.kill(w, "apply")
    assert.equal(1, w:summary(0, "apply", "plan.run").moves.moved)
    assert.same({ line("a", { extra = '"N":200,"Done":true' }) }, w:documents())
  end)

  it("lets the batch in flight end after Ctrl-C, and says how to go on", function()
    local w <close> = moves.planned({ line("a#") })
    moves.fault(w, { nth = 1, hold = true })
    local process = w:start({ "apply", "plan.run" })
    world.wait_until(function()
      return w.sim:stats().held > 0
    end)
    process:kill("sigint")
    w.sim:release()
    local result = process:wait()
    assert.equal(1, result.code)
    assert.matches("run the same apply command to go on", result.err)
    assert.equal(1, w:summary(0, "report", "plan.run").moves.moved)
    w:expect(0, "apply", "plan.run")
    assert.same({ moved("a#") }, w:documents())
  end)

  it("stops at a full disk, wherever that strikes, and finishes once there is room", function()
    local before, after = moves.many(400, 8)
    local w <close> = moves.planned(before)
    local plan, stops = w:read("plan.run"), { before_writing = 0, after_writing = 0 }
    for _, blocks in ipairs({ 1, 128, 192, 256, 320, 384, 512 }) do
      w.sim:reset_stats()
      local script = ("trap '' XFSZ; ulimit -f %d; exec \"$0\" apply plan.run"):format(blocks)
      local result = w:run({ "-c", script, world.executable, program = "sh" })
      if result.code ~= 0 then
        assert.equal(1, result.code)
        assert.matches("disk space", result.err)
        local when = w.sim:stats().writes == 0 and "before_writing" or "after_writing"
        stops[when] = stops[when] + 1
      end
      assert.equal(400, w:summary(0, "apply", "plan.run").moves.moved)
      assert.same(after, w:documents())
      w:expect(0, "revert", "plan.run")
      assert.same(before, w:documents())
      w:write("plan.run", plan)
    end
    assert.is_true(stops.before_writing > 0 and stops.after_writing > 0)
  end)
end)

describe("a run file", function()
  it("is refused to a second process, but can be reported on", function()
    local w <close> = moves.planned({ line("a#") })
    local process = moves.pause(w, "apply")
    for _, command in ipairs({ "apply", "revert", "verify" }) do
      assert.matches("in use by another cosmid process", w:expect(1, command, "plan.run").err)
    end
    assert.equal(1, w:summary(0, "report", "plan.run").moves.moving)
    w.sim:release()
    assert.equal(0, process:wait().code)
  end)

  it("is never overwritten by plan, and neither is any other file", function()
    local w <close> = moves.planned({ line("a#") })
    w:write("notes.txt", "precious")
    for name, message in pairs({ ["plan.run"] = "never overwrites", ["notes.txt"] = "notes.txt" }) do
      local bytes = w:read(name)
      assert.matches(message, w:expect(1, "plan", "rules.lua", "--database", "shop", "--run", name).err)
      assert.equal(bytes, w:read(name))
    end
    assert.matches("not a cosmid run file", w:expect(1, "apply", "notes.txt").err)
    assert.equal("precious", w:read("notes.txt"))
  end)

  it("is refused by name if its format is newer", function()
    local w <close> = moves.planned({ line("a#") })
    local db = sqlite.open(w:path("plan.run"), error)
    db:script("PRAGMA user_version = 2")
    db:close()
    for _, command in ipairs({ "apply", "revert", "verify", "report" }) do
      assert.matches("plan.run has run file format 2, from a newer cosmid", w:expect(1, command, "plan.run").err)
    end
    assert.same({ line("a#") }, w:documents())
  end)

  it("is private, with its log, and holds no key", function()
    local w <close> = moves.planned({ line("a#") })
    moves.kill(w, "apply")
    for _, name in ipairs({ "plan.run", "plan.run-wal" }) do
      assert.equal(0, uv.fs_stat(w:path(name)).mode & tonumber("077", 8))
      assert.is_nil(w:read(name):find(w.sim.key, 1, true))
    end
  end)

  it("belongs to its account", function()
    local w <close> = moves.planned({ line("a#") })
    local other <close> = world.live({ line("a#") }, {}, { account = "other" })
    for _, command in ipairs({ "apply", "verify" }) do
      assert.matches("credentials lead to other", w:expect(1, { command, "plan.run", env = other.env }).err)
    end
    assert.same({ line("a#") }, other:documents())
  end)

  it("belongs to its container, and not to another of the same name", function()
    local w <close> = moves.planned({ line("a#") })
    w:expect(0, "apply", "plan.run")
    w.sim:container("shop", "Orders", { partition_key = { "/TenantId" } })
    w.sim:load("shop", "Orders", { moved("a#") })
    for _, command in ipairs({ "revert", "verify" }) do
      assert.matches("recreated or restored", w:expect(1, command, "plan.run").err)
    end
    assert.same({ moved("a#") }, w:documents())
  end)
end)

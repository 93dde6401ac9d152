local moves = require("spec.support.moves")
local world = require("spec.support.world")

local line, moved, sorted = world.line, moves.moved, world.sorted

local function applied(documents, options)
  local w = moves.planned(documents, options)
  w:expect(0, "apply", "plan.run")
  return w
end

describe("revert", function()
  it("keeps the edits and deletes made since", function()
    local w <close> = applied({ line("a#"), line("b#"), line("c#") })
    w.sim:put("shop", "Orders", moved("a#", { extra = '"N":4.50' }))
    w.sim:delete("shop", "Orders", { "t1" }, "o-1|b#")
    local summary = w:summary(0, "revert", "plan.run")
    assert.same({ 2, 1 }, { summary.moves.reverted, summary.moves.gone })
    assert.same({ line("a#", { extra = '"N":4.50' }), line("c#") }, w:documents())
    w.sim:put("shop", "Orders", line("c#", { extra = '"N":1' }))
    w:expect(0, "apply", "plan.run")
    assert.same({ moved("a#", { extra = '"N":4.50' }), moved("c#", { extra = '"N":1' }) }, w:documents())
  end)

  it("has nothing to do before apply", function()
    local w <close> = moves.planned({ line("a#") })
    assert.equal(0, w:summary(0, "revert", "plan.run").moves.reverted)
    assert.equal(0, w.sim:stats().writes)
  end)

  it("undoes an apply that was killed with writes in doubt", function()
    local before = moves.many(40, 20)
    local w <close> = moves.planned(before)
    moves.kill(w, "apply", 5)
    assert.equal(0, w:summary(0, "revert", "plan.run").moves.moving)
    assert.same(before, w:documents())
  end)

  for _, command in ipairs({ "revert", "apply" }) do
    it("can be killed, and followed by " .. command, function()
      local before, after = moves.many(40, 20)
      local w <close> = applied(before)
      moves.kill(w, "revert", 5)
      assert.equal(0, w:summary(0, command, "plan.run").moves.reverting)
      assert.same(command == "revert" and before or after, w:documents())
    end)
  end

  it("leaves a document alone while its old id is taken", function()
    local w <close> = applied({ line("a#"), line("b#") })
    local squatter = line("a#", { extra = '"N":1' })
    w.sim:put("shop", "Orders", squatter)
    assert.equal(1, moves.reasons(w:summary(3, "revert", "plan.run")).old_id_taken)
    assert.same(sorted({ moved("a#"), squatter, line("b#") }), w:documents())
    w.sim:delete("shop", "Orders", { "t1" }, "o-1|a^23")
    w:expect(0, "revert", "plan.run")
    assert.same({ line("a#"), line("b#") }, w:documents())
  end)

  it("leaves a twin at the old id for a later apply to find", function()
    local w <close> = applied({ line("a#") })
    w.sim:put("shop", "Orders", line("a#", { extra = '"N":1' }))
    w:expect(3, "revert", "plan.run")
    assert.same({ twin = 1 }, moves.reasons(w:summary(3, "apply", "plan.run")))
    w.sim:delete("shop", "Orders", { "t1" }, "o-1|a^23")
    assert.equal(1, w:summary(0, "apply", "plan.run").moves.moved)
    w:expect(0, "revert", "plan.run")
    assert.same({ line("a#") }, w:documents())
  end)

  it("can be killed, and leaves the twin that the new app then adds for apply to find", function()
    local w <close> = applied({ line("a#") })
    moves.kill(w, "revert")
    w.sim:put("shop", "Orders", moved("a#", { extra = '"N":1' }))
    assert.same({ twin = 1 }, moves.reasons(w:summary(3, "apply", "plan.run")))
    assert.same({ moved("a#", { extra = '"N":1' }), line("a#") }, w:documents())
  end)

  it("undoes a transform, unless the document was edited since", function()
    local w <close> = applied({ line("a#"), line("b"), line("c") }, { rules = "transform = function(d) d.V = 2 end," })
    local edited = line("b", { extra = '"V":2,"N":1' })
    w.sim:put("shop", "Orders", edited)
    local summary = w:summary(3, "revert", "plan.run")
    assert.same({ edited = 1 }, moves.reasons(summary))
    assert.equal("N: (absent) -> 1", summary.findings[1].examples[1].detail)
    assert.same({ line("a#"), edited, line("c") }, w:documents())
  end)

  it("leaves no conflict of its own in the way of a later apply", function()
    local w <close> = applied({ line("a") }, { rules = "transform = function(d) d.V = 2 end," })
    w.sim:put("shop", "Orders", line("a", { extra = '"V":2,"N":1' }))
    w:expect(3, "revert", "plan.run")
    assert.equal("applied", w:summary(0, "apply", "plan.run").verdict)
  end)

  it("lists what the new app wrote, and the plan that it suggests moves that back", function()
    local w <close> = applied({ line("a#") })
    w.sim:put("shop", "Orders", moved("new#"))
    local summary = w:summary(2, "revert", "plan.run")
    assert.equal("o-1|new^23", summary.findings[1].examples[1].new_id)
    assert.equal("cosmid plan rules.lua --database shop --reverse --run back.run", summary.next)
    w:expect(0, "plan", "rules.lua", "--database", "shop", "--reverse", "--run", "back.run")
    w:expect(0, "apply", "back.run")
    w:expect(0, "verify", "back.run")
    assert.same({ line("a#"), line("new#") }, w:documents())
    w:expect(0, "revert", "plan.run")
  end)

  it("keeps to the canary in the plan that it suggests", function()
    local w <close> = applied({ line("a#"), line("a#", { tenant = "t2" }) })
    w.sim:put("shop", "Orders", moved("new#"))
    local expected = "cosmid plan rules.lua --database shop --partition t1 --reverse --run back.run"
    assert.equal(expected, w:summary(2, "revert", "plan.run", "--partition", "t1").next)
  end)

  it("keeps a fleet's options in the plan that it suggests", function()
    local w <close> = world.live({ line("a#") })
    w:write("t.lua", 'return { { name = "a", database = params.db } }')
    local source = { "--tenants", "t.lua", "--container", "Orders", "--param", "db=shop" }
    w:expect(0, { "plan", "rules.lua", "--run", "plan.run", table.unpack(source) })
    w:expect(0, "apply", "plan.run")
    w.sim:put("shop", "Orders", moved("new#"))
    local expected = ("cosmid plan rules.lua %s --reverse --run back.run"):format(table.concat(source, " "))
    assert.equal(expected, w:summary(2, "revert", "plan.run").next)
  end)

  it("lists the twin that apply met and merged, as the new app wrote it", function()
    local w <close> = moves.planned({ line("a#") }, { rules = "resolve = function(_, twin) return twin end," })
    w.sim:put("shop", "Orders", moved("a#"))
    w:expect(0, "apply", "plan.run")
    assert.same({ twin = 1 }, moves.reasons(w:summary(3, "revert", "plan.run")))
    assert.same({ moved("a#"), line("a#") }, w:documents())
  end)

  it("needs a decision for an unclaimed raw id only if it is newer than the plan", function()
    local cached = '{"id":"GET|page?x=%d","TenantId":"t1","_ts":%d}'
    local w <close> = applied({ line("a#"), cached:format(1, os.time() - 3600) })
    w:expect(0, "revert", "plan.run")
    w.sim:put("shop", "Orders", cached:format(2, os.time()))
    assert.equal(1, moves.reasons(w:summary(3, "revert", "plan.run")).unruled_raw)
  end)

  it("takes the live tenants of a fleet back, and leaves its exports out", function()
    local w <close> = world.live({ line("a#") })
    w:write("in.jsonl", line("a#"))
    w:write("tenants.lua", 'return { { name = "live", database = "shop" }, { name = "saved", file = "in.jsonl" } }')
    w:expect(0, "plan", "rules.lua", "--tenants", "tenants.lua", "--run", "plan.run")
    w:expect(0, "apply", "plan.run", "--out", ".")
    w.sim:put("shop", "Orders", moved("new#"))
    local expected = "cosmid plan rules.lua --tenants tenants.lua --only live --reverse --run back.run"
    assert.equal(expected, w:summary(2, "revert", "plan.run").next)
    assert.same({ line("a#"), moved("new#") }, w:documents())
    assert.matches("nothing to revert", w:expect(1, "revert", "plan.run", "--only", "saved").err)
  end)

  it("does not excuse a new document for having the id of one that is gone", function()
    local w <close> = moves.planned({ line("a#") })
    w.sim:delete("shop", "Orders", { "t1" }, "o-1|a^23")
    w:expect(0, "apply", "plan.run")
    w.sim:put("shop", "Orders", line("b", { id = "o-1|a^23" }))
    assert.same({ no_format = 1 }, moves.reasons(w:summary(3, "revert", "plan.run")))
  end)
end)

describe("a hook that fails on an edit made since the plan", function()
  local RULES = "transform = function(doc) doc.Name = doc.Name:lower() end,"
  local GOOD, BAD = { extra = '"Name":"x"' }, { extra = '"Name":null' }

  for command, sides in pairs({ apply = { line, moved }, revert = { moved, line } }) do
    it("holds back only that document in " .. command, function()
      local from, to = table.unpack(sides)
      local start = command == "apply" and moves.planned or applied
      local w <close> = start({ line("a#", GOOD), line("b#", GOOD) }, { rules = RULES })
      w.sim:put("shop", "Orders", from("a#", BAD))
      local finding = w:summary(3, command, "plan.run").findings[1]
      assert.same({ "hook_failed", 1 }, { finding.code, finding.count })
      assert.matches("^rules.lua:%d+:", finding.examples[1].detail)
      assert.same({ from("a#", BAD), to("b#", GOOD) }, w:documents())
      w.sim:put("shop", "Orders", from("a#", GOOD))
      w:expect(0, command, "plan.run")
      assert.same({ to("a#", GOOD), to("b#", GOOD) }, w:documents())
    end)
  end

  it("is a finding of verify and of revert's audit", function()
    local w <close> = applied({ line("a#", GOOD) }, { rules = "match = function(doc) return doc.Name:lower() end," })
    w.sim:put("shop", "Orders", moved("new", BAD))
    for _, command in ipairs({ "verify", "revert" }) do
      assert.same({ hook_failed = 1 }, moves.reasons(w:summary(3, command, "plan.run")))
    end
  end)

  it("does not make a move whose reply was lost count as gone", function()
    local w <close> = moves.planned({ line("a#", GOOD) }, { rules = RULES })
    local summary = moves.lose_reply(w, "apply", function()
      w.sim:put("shop", "Orders", moved("a#", BAD))
    end)
    assert.same({ 1, 0 }, { summary.moves.moved, summary.moves.gone })
  end)
end)

describe("revert, from EF 11 to EF 8,", function()
  local RULES = [[
    return { from = "ef8", to = "ef11", entities = {
      Blog = { container = "Orders", key = { "TenantId", "Slug" }, partition_key = { "TenantId" } },
    } }]]
  local OLD = '{"id":"Blog|news","TenantId":"t1","Discriminator":"Blog","Slug":"news","N":1}'

  local function upgraded()
    local w = world.live({ OLD })
    w:write("rules.lua", RULES)
    w:plan()
    w:expect(0, "apply", "plan.run")
    assert.same({ '{"id":"news","TenantId":"t1","$type":"Blog","Slug":"news","N":1}' }, w:documents())
    return w
  end

  it("restores the exact text", function()
    local w <close> = upgraded()
    w:expect(0, "revert", "plan.run")
    assert.same({ OLD }, w:documents())
  end)

  it("undoes the discriminator and the key field by field in an edited document", function()
    local w <close> = upgraded()
    w.sim:put("shop", "Orders", '{"id":"news","TenantId":"t1","$type":"Blog","N":2}')
    w:expect(0, "revert", "plan.run")
    assert.same({ '{"id":"Blog|news","TenantId":"t1","Discriminator":"Blog","N":2,"Slug":"news"}' }, w:documents())
  end)
end)

describe("rules from EF 11 to EF 10", function()
  local RULES = world.RULES:gsub('from = "ef10",%s*to = "ef11"', 'from = "ef11", to = "ef10"')

  it("move documents back without the first run file", function()
    local w <close> = world.live({ moved("a#"), moved("b") })
    w:write("rules.lua", RULES)
    w:plan()
    w:expect(0, "apply", "plan.run")
    assert.same({ line("a#"), line("b") }, w:documents())
  end)

  it("catch the collision that escaping brings back", function()
    local w <close> = world.live({ moved("a#"), moved("a^23") })
    w:write("rules.lua", RULES)
    assert.equal(1, moves.reasons(w:plan(3)).taken)
    w:expect(3, "apply", "plan.run", "--partial")
    assert.same({ moved("a#"), moved("a^23") }, w:documents())
  end)
end)

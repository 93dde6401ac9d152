-- Every released format of the run file must open, whole, in every later release.
local files = require("cosmid.files")
local schema = require("cosmid.run.schema")
local sqlite = require("cosmid.native.sqlite")
local world = require("spec.support.world")

describe("a run file", function()
  for format = 1, schema.VERSION do
    it(("of format %d can be reported, applied and verified"):format(format), function()
      local w <close> = world.new()
      local db = sqlite.open(w:path(w:write("old.run", "")), error)
      db:script(files.read(("spec/fixtures/run-format-%d.sql"):format(format)))
      db:close()

      local found = w:findings(0, "report", "old.run")
      assert.same({ "o-1|cable#2m", "o-1|what?" }, { found[1].new_id, found[2].new_id, found[3] })
      w:expect(0, "apply", "old.run", "--out", "out.jsonl")
      local input = files.read("scripts/sample/shop.jsonl"):match(("[^\n]*\n"):rep(4))
      assert.equal((input:gsub("%^3F", "?"):gsub("%^23", "#")), w:read("out.jsonl"))
      assert.equal(2, w:summary(0, "verify", "old.run").checked.as_planned)
    end)
  end
end)

local ledger = require("spec.faults.ledger")
local trial = require("spec.faults.trial")

describe("the seeded fault test", function()
  for seed = 1, 4 do
    it("keeps every document with seed " .. seed, function()
      assert.is_nil(trial.run(seed, {}))
    end)
  end

  it("notices a document that is lost, doubled, altered, brought back or left behind", function()
    math.randomseed(1)
    local record = ledger.new()[1]
    record.twin_note = nil
    local old, new = ledger.texts(record, "old")[1], ledger.texts(record, "new")[1]
    ledger.check({ record }, { old })
    ledger.check({ record }, { new }, "new")
    for _, stored in ipairs({ {}, { old, new }, { (new:gsub('"Note":0', '"Note":1')) }, { new, '{"id":"x"}' } }) do
      assert.is_false(pcall(ledger.check, { record }, stored) or false)
    end
    assert.is_false(pcall(ledger.check, { record }, { old }, "new") or false)
    record.note = nil
    assert.is_false(pcall(ledger.check, { record }, { old }) or false)
  end)
end)

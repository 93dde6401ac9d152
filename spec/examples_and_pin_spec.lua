local world = require("spec.support.world")

local function example(sku, expectation, options)
  return ("{ document = [==[%s]==], %s },"):format(world.line(sku, options), expectation)
end

local function run(code, command, fields, ...)
  local w <close> = world.new()
  w:write("rules.lua", world.rules_with(fields))
  local result = w:expect(code, command, "rules.lua", ...)
  return result.out .. result.err
end

local function says(printed, wanted)
  assert(printed:find(wanted, 1, true), ("expected %q in:\n%s"):format(wanted, printed))
end

describe("test", function()
  local function test(code, rows, fields, ...)
    return run(code, "test", ("examples = { %s }, %s"):format(rows, fields or ""), ...)
  end

  it("passes examples written as JSON or as tables", function()
    local rows = example("a#", 'status = "rewrite", new_id = "o-1|a#"')
      .. example("a/b", 'status = "blocked"')
      .. example("plain", 'new_id = "o-1|plain"')
      .. '{ document = { id = "o|s", ["$type"] = "OrderLine", TenantId = "t", OrderId = "o", Sku = params.sku }, '
      .. 'status = "ok" }'
    says(test(0, rows, "", "--param", "sku=s"), "4 examples: 4 passed, 0 failed")
  end)

  it("shows expected beside actual", function()
    assert.equal(
      'FAIL  OrderLine: hash  "o-1|a^23"\n'
        .. '      expected  rewrite, new id "o-1|b"\n'
        .. '      actual    rewrite, new id "o-1|a#"\n',
      test(1, example("a#", 'name = "hash", status = "rewrite", new_id = "o-1|b"')):match("^.-\n.-\n.-\n")
    )
    says(test(1, example("a#", 'status = "ok"')), "0 passed, 1 failed")
  end)

  it("never passes without having tested", function()
    says(test(1, ""), "has no examples")
    says(test(1, example("a", "")), "expects nothing")
    says(test(1, example("a/b", 'new_id = "o-1|a/b"')), "actual    blocked")
    says(test(1, '{ document = { id = "x" }, status = "ok" }'), "No entity claims the document")
  end)

  it("goes on after a bad document or a hook's error", function()
    local rows = '{ document = "{", status = "ok" },'
      .. example("bad", 'status = "ok"')
      .. example("a", 'status = "ok"')
    local printed = test(1, rows, 'transform = function(doc) assert(doc.Sku ~= "bad", "no good") end,')
    says(printed, "not a JSON object")
    says(printed, "no good")
    says(printed, "1 passed, 2 failed")
  end)
end)

describe("pin", function()
  it("expects the ids of the policy", function()
    says(run(0, "pin", 'policy = "switch",'), '[InlineData("1", "1", "shoes/red", "1|shoes^2Fred")]')
    local printed = run(0, "pin", "")
    says(printed, '[InlineData("1", "1", "gift#card", "1|gift#card")]')
    says(printed, '[InlineData("1", "1", "left|right", "1|left^|right")]')
    says(printed, "OrderLine_id_is_unchanged(string keyTenantId, string keyOrderId, string keySku, string expectedId)")
    says(printed, '"Orders", "$type", "OrderLine"')
  end)

  it("quotes the examples' keys for C#", function()
    local printed = run(0, "pin", "examples = { " .. example('"\\\n\u{2028}😀%1@RULES@', 'status = "ok"') .. " },")
    local quoted = [[\"\\\u000A\u2028\U0001F600%1@RULES@]]
    says(printed, ('[InlineData("t1", "o-1", "%s", "o-1|%s")]'):format(quoted, quoted))
    assert.falsy(printed:find("[\x80-\xFF]"))
  end)

  it("writes typed and nested parts as real EF does under the invariant culture", function()
    local printed = run(
      0,
      "pin",
      [[policy = "switch", discriminator_in_id = "root", root = "Root", partition_key = {}, key = {
        { "Day", type = "DateOnly" }, { "a b", "class", type = "Boolean" }, { "At", type = "DateTime" } },]]
    )
    says(printed, '"2026-09-19", "true", "2026-01-02T03:04:05.12Z", ')
    says(printed, '"Root|09^2F19^2F2026|True|2026-01-02T03:04:05.1200000Z")]')
    says(printed, '(new[] { "a b", "class" }, keyA_b_class)')
  end)

  it("refuses a key that no document can have", function()
    says(run(1, "pin", 'key = { "A", { "A", "B" } },'), "A.B is inside another part")
  end)

  it("refuses to print a test that checks nothing", function()
    says(run(1, "pin", 'policy = "ignore",'), "it is ignored")
    says(run(1, "pin", "id = function(doc) return doc.Sku end,"), "id hook")
  end)
end)

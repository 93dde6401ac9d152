local formats = require("cosmid.ef.formats")
local judge = require("spec.support.judge")
local world = require("spec.support.world")

local line, quote = world.line, world.quote

local function audit(w, code, rules, documents)
  w:write("rules.lua", rules)
  w:write("in.jsonl", table.concat(documents, "\n"))
  return w:findings(code, "audit", "rules.lua", "--file", "in.jsonl")
end

local function summary(w, code)
  return w:summary(code, "audit", "rules.lua", "--file", "in.jsonl")
end

local function pair(a, b, id, extra)
  return ('{"id":%s,"$type":"Item","A":%s,"B":%s%s}'):format(quote(id), quote(a), quote(b), extra or "")
end

local function ab(fields, facts)
  fields = fields or {}
  fields.key = fields.key or { "A", "B" }
  return judge.item("ef10", "ef11", fields, facts)
end

local function setting(name, value)
  return function(doc)
    doc[name] = value
  end
end

describe("four stored ids", function()
  local documents = { line("shoes/red"), line("gift#card"), line("what?"), line("shoes^2Fred", { tenant = "t2" }) }

  it("are blocked, rewrite, rewrite and ok in Direct mode", function()
    local w <close> = world.new()
    local seen = {}
    for i, finding in ipairs(audit(w, 3, world.RULES, documents)) do
      seen[i] = { finding.id, finding.status, finding.new_id, finding.partition_key[1] }
    end
    assert.same({
      { "o-1|gift^23card", "rewrite", "o-1|gift#card", "t1" },
      { "o-1|shoes^2Fred", "blocked", "o-1|shoes/red", "t1" },
      { "o-1|what^3F", "rewrite", "o-1|what?", "t1" },
    }, seen)
    assert.equal(1, summary(w, 3).counts.ok)
  end)

  it("are blocked but for the last otherwise, and the finding says what to set", function()
    local w <close> = world.new()
    local found = audit(w, 3, world.RULES:gsub('connection_mode = "direct",', ""), documents)
    assert.same({ "blocked", "blocked", "blocked" }, { found[1].status, found[2].status, found[3].status })
    assert.matches('connection_mode = "direct"', found[1].reason, 1, true)
    assert.matches("Gateway", found[3].reason, 1, true)
  end)

  it("are kept under the switch, which lists the literal escape sequence", function()
    local w <close> = world.new()
    assert.equal(3, #audit(w, 0, world.rules_with('policy = "switch"'), documents))
    local result = summary(w, 0)
    assert.same({ "switch", 3, 1 }, { result.verdict, result.counts.kept, result.counts.ok })
    assert.equal("ok_literal", result.findings[2].code)
    assert.matches(formats.SWITCH, result.apps[1].switch_lines[2], 1, true)
  end)
end)

describe("a new id", function()
  local gateway = judge.new({ entities = { Item = { container = "Items", key = { "A", "B" } } } })

  for _, case in ipairs({
    { "a?b", "new_id", "new_id" },
    { "é?%4", "new_id", "new_id" },
    { " ?x%zz", "new_id", "new_id" },
    { "a/b", "slash", "slash" },
    { "a\\b", "slash", "slash" },
    { "a#b", "new_id", "gateway" },
    { "a?", "new_id", "gateway" },
    { "?%4f", "new_id", "gateway" },
    { "?a ", "new_id", "gateway" },
    { "?\ta", "new_id", "gateway" },
    { "?\0a", "new_id", "gateway" },
    { "?\127a", "new_id", "gateway" },
    { "?" .. ("é"):rep(510), "new_id", "new_id" },
    { "?x" .. ("é"):rep(510), "too_long", "too_long" },
  }) do
    it(("that ends in %s is %s, or through a gateway %s"):format(quote(case[1]:sub(1, 7)), case[2], case[3]), function()
      local text = pair("p", case[1], formats.join(formats.by_name.ef10, { "p", case[1] }))
      assert.same({ case[2], case[3] }, { ab()(text).reason, gateway(text).reason })
      assert.equal("p|" .. case[1], gateway(text).new_id)
    end)
  end

  it("is not judged where the id stays", function()
    assert.equal("ok", gateway(pair("p", "5%ab ", "p|5%ab ")).reason)
    assert.equal("ok", gateway(pair("p", "#?", "p|#?")).reason)
  end)

  it("is built from the fields, never by unescaping", function()
    assert.equal("p|^2F#^3F", ab()(pair("p", "^2F#^3F", "p|^2F^23^3F")).new_id)
  end)

  it("keeps a long integer digit for digit", function()
    local text = '{"id":"^23|18446744073709551615","$type":"Item","A":"#","B":18446744073709551615}'
    assert.equal("#|18446744073709551615", ab()(text).new_id)
  end)

  it("comes from nested keys, key functions and escaped names", function()
    local function upper(doc)
      return doc.B:upper()
    end
    local text = '{"id":"1^23|X","$type":"Item","\\u0041":{"id":"no","Zip":"1\\u0023"},"B":"x"}'
    assert.equal("1#|X", ab({ key = { { "A", "Zip" }, upper } })(text).new_id)
  end)
end)

describe("a document", function()
  local old = pair("p", "#", "p|^23")
  local live = { partition_key = { { name = "T", path = { "T" } } } }
  local function expiring(seconds)
    return { partition_key = live.partition_key, default_ttl = seconds }
  end
  local function with(extra)
    return pair("p", "#", "p|^23", "," .. extra)
  end
  local function yes()
    return true
  end

  local function lone(from, to, fields)
    fields = fields or {}
    fields.key = fields.key or { "Id" }
    return judge.item(from, to, fields)
  end
  local EF8 = '{"id":"Item|k","Discriminator":"Item","Id":"k"}'

  -- stylua: ignore
  local cases = {
    { "ok", "as the target writes it", ab(), pair("p", "#", "p|#") },
    { "ok", "ignored", ab({ policy = "ignore" }), old },
    { "ok", "with a lone key that looks escaped", lone("ef10", "ef11"), '{"id":"a^2F|b","$type":"Item"}' },
    { "ok", "with a lone key under the switch", lone("ef10", "ef11+switch"), '{"id":"a#","$type":"Item"}' },
    { "ok_stranded", "ignored and stranded", ab({ policy = "ignore" }), pair("p", "/", "p|/") },
    { "ok_literal", "with a literal sequence under the switch", ab({ policy = "switch" }), pair("p", "^23", "p|^23") },
    { "kept", "escaped under the switch", ab({ policy = "switch" }), old },
    { "kept_literal", "escaped and literal", ab({ policy = "switch" }), pair("#", "^23", "^23|^23") },
    { "new_id", "raw under the switch", ab({ policy = "switch" }), pair("p", "#", "p|#") },
    { "unstrand", "stranded under the switch", ab({ policy = "switch" }), pair("p", "/", "p|/") },
    { "new_body", "transformed in place", ab({ transform = setting("N", 1) }), pair("p", "q", "p|q") },
    { "stranded", "right but stranded", ab(), pair("p", "/", "p|/") },
    { "stranded", "with an empty id", lone("ef10", "ef11"), '{"id":"","$type":"Item"}' },
    { "stranded", "stranded and transformed", ab({ transform = setting("N", 1) }), pair("p", "\\", "p|\\") },
    { "lone_slash", "with a slash in a lone key", lone("ef8", "ef11"), (EF8:gsub("|k", "|^2F"):gsub('"k"', '"/"')) },
    { "empty", "with an empty lone key", lone("ef8", "ef11"), (EF8:gsub("k", "")) },
    { "partition", "whose partition key is transformed",
      ab({ partition_key = { "T" }, transform = setting("T", "b") }), with('"T":"a"') },
    { "partition", "partitioned on id", ab({ partition_key = { "id" } }), old },
    { "partition", "in a container partitioned on id",
      ab({}, { partition_key = { { name = "id", path = { "id" } } } }), old },
    { "partition", "whose transformed id is its partition key",
      lone("ef10", "ef11", { partition_key = { "Id" }, transform = setting("id", "b") }), '{"id":"a","$type":"Item"}' },
    { "partition", "whose id would stop being its partition key",
      lone("ef11", "ef8", { partition_key = { "Id" } }), '{"id":"k","$type":"Item"}' },
    { "partition_path", "whose key is its partition key", lone("ef8", "ef11", { partition_key = { "Id" } }), EF8 },
    { "partition_path", "whose key is its partition key, with no type in the id",
      lone("ef8", "ef11", { partition_key = { "Id" }, discriminator = false }), '{"id":"k","Id":"k"}' },
    { "new_id", "with a shadow id", lone("ef8", "ef11", { partition_key = { "Id" }, shadow_id = true }), EF8 },
    { "new_id", "whose key, an integer with no stated type, is its partition key",
      lone("ef8", "ef11", { partition_key = { "Id" } }), '{"id":"Item|5","Discriminator":"Item","Id":5}' },
    { "ef9_lookup", "whose key EF 9 would look up escaped",
      lone("ef8", "ef9"), (EF8:gsub("|k", "|a^|b"):gsub('"k"', '"a|b"')) },
    { "ef9_lookup", "whose key may be a Char", lone("ef8", "ef9"), (EF8:gsub("|k", "|^23"):gsub('"k"', '"#"')) },
    { "key_lost", "whose key is transformed away", ab({ transform = setting("B", nil) }), old },
    { "retyped", "whose type is transformed",
      ab({ discriminator_in_id = "type", transform = setting("$type", "X") }), pair("p", "q", "Item|p|q") },
    { "retyped", "whose type, a part of its key, is transformed",
      ab({ key = { "A", "$type" }, transform = setting("$type", "X") }), pair("p", "q", "p|Item") },
    { "retyped", "whose new type has another key", judge.new({ connection_mode = "direct", entities = {
      Item = { container = "Items", key = { "A", "B" }, transform = setting("$type", "Other") },
      Other = { container = "Items", key = { "B", "A" } },
    } }), old },
    { "new_id", "whose new type has the same key", judge.new({ connection_mode = "direct", entities = {
      Item = { container = "Items", key = { "A", "B" }, transform = setting("$type", "Other") },
      Other = { container = "Items", key = { "A", "B" } },
    } }), old },
    { "two_types", "with two discriminators", lone("ef8", "ef11"), (EF8:gsub("}", ',"$type":"Other"}')) },
    { "expires", "with its own ttl in an export", ab(), with('"ttl":60') },
    { "expires", "in a container with a default ttl", ab({}, expiring(60)), old },
    { "expires", "given a ttl by a transform", ab({ transform = setting("ttl", 60) }, expiring(-1)), old },
    { "new_id", "that opts out of the ttl", ab({}, expiring(60)), with('"ttl":-1') },
    { "new_id", "whose ttl the container ignores", ab({}, live), with('"ttl":60') },
    { "new_id", "whose ttl may restart", ab({ ttl = "restart" }, expiring(60)), old },
    { "too_large", "that outgrows the limit", ab({ transform = setting("N", ("x"):rep(2 << 20)) }, live), old },
    { "no_id", "without an id", ab(), '{"$type":"Item","A":"p","B":"q"}' },
    { "no_id", "with a number for an id", ab(), '{"id":7,"$type":"Item","A":"p","B":"q"}' },
    { "key_missing", "without a key part", ab({ key = { "A", "C" } }), old },
    { "key_type", "with a part of another type", ab({ key = { "A", { "B", type = "Int32" } } }), old },
    { "key_type", "with an object for a part", ab(), '{"id":"p|q","$type":"Item","A":"p","B":{}}' },
    { "no_format", "whose parts the rule swaps", ab({ key = { "B", "A" } }), old },
    { "no_format", "of which the rule forgets a part", ab({ key = { "B" } }), old },
    { "no_format", "of a format that is not in from", ab(), pair("p", "#", "Item|p|^23") },
    { "no_format", "that a hook would move", ab({ id = function() return "new" end }), pair("p", "q", "other") },
    { "claimed_twice", "that two hooks claim", judge.new({ entities = {
      One = { container = "Items", key = { "A" }, match = yes },
      Two = { container = "Items", key = { "B" }, match = yes },
    } }), old },
    { "unruled", "of no entity", ab(), '{"id":"a#","$type":"Other"}' },
    { "unruled_stranded", "of no entity, and stranded", ab(), '{"id":"a/b"}' },
    { "unruled_escaped", "of no entity, and escaped", ab(), '{"id":"a|^5C","$type":"Other"}' },
    { "unruled_field", "whose type is in the field Discriminator", ab(), '{"id":"p|q","Discriminator":"Item"}' },
    { "unruled_field", "whose type is in $type, where the rule reads Discriminator",
      ab({ discriminator = { field = "Discriminator" } }), pair("p", "q", "p|q") },
    { "unruled", "that a match hook declines", ab({ match = function() end }), pair("p", "q", "p|q") },
    { "unruled_old", "of no entity, from EF 9", lone({ "ef10", "ef9" }, "ef11"), '{"id":"a","$type":"Other"}' },
  }
  for _, case in ipairs(cases) do
    it(case[2] .. " is " .. case[1], function()
      assert.equal(case[1], case[3](case[4]).reason)
    end)
  end

  it("keeps its deadline under ttl = preserve", function()
    assert.equal(1060, ab({ ttl = "preserve" }, expiring(60))(with('"_ts":1000')).expires_at)
  end)

  describe("from EF 8 whose lone key the rule misnames", function()
    for name, case in pairs({
      ["by default"] = { "ef8", "ef11", {} },
      ["with a list in from"] = { { "ef10", "ef8" }, "ef11", {} },
      ["with the old field kept"] = { "ef8", "ef11", { discriminator = { field = "Discriminator" } } },
      ["with the old field in EF 10"] = {
        { "ef10", "ef8" },
        "ef11",
        { discriminator = { field = { from = "Discriminator" } } },
      },
      ["on the way back"] = { { "ef11", "ef8" }, "ef8", {} },
    }) do
      for _, part in ipairs({ { "Idd" }, { "Key", "Id" } }) do
        it(("is unmatched %s (%s)"):format(name, table.concat(part, ".")), function()
          case[3].key = { part }
          assert.equal("key_missing", lone(case[1], case[2], case[3])(EF8).reason)
        end)
      end
    end

    it("gets the nearest name", function()
      local text = '{"id":"Item|k","Discriminator":"Item","Code":"k"}'
      assert.matches('did you mean "Code"', lone("ef8", "ef11", { key = { "code" } })(text).detail)
    end)
  end)
end)

describe("a list in from", function()
  it("brings documents of every version to one id", function()
    local classify = judge.item({ "ef3", "ef5", "ef8", "ef9", "ef10" }, "ef11", { key = { "A", "B" } })
    for _, id in ipairs({ "Item|a/|b|c?", "Item|a^|b|c?", "Item|a^|b|c^3F" }) do
      local finding = classify((pair("a|b", "c?", id):gsub("%$type", "Discriminator")))
      assert.equal(pair("a|b", "c?", "a^|b|c?"), finding.text)
      assert.equal("rewrite", finding.status)
    end
    assert.equal("a^|b|c?", classify(pair("a|b", "c?", "a^|b|c^3F")).new_id)
    assert.equal("ok", classify(pair("a|b", "c?", "a^|b|c?")).status)
  end)

  it("knows that EF 3.1 always drops the partition key, and EF 5 does not", function()
    local function classify(from, id)
      local rule = { key = { "Id" }, partition_key = { "Id" }, shadow_id = true }
      return judge.item(from, "ef11", rule)(('{"id":"%s","Discriminator":"Item","Id":"k"}'):format(id))
    end
    assert.same({ "k", "k" }, { classify("ef3", "Item").new_id, classify("ef5", "Item|k").new_id })
    assert.same({ "no_format", "no_format" }, { classify("ef3", "Item|k").reason, classify("ef5", "Item").reason })
  end)

  it("gives a lone key its property on the way back to EF 8", function()
    local finding = judge.item("ef11", "ef8", { key = { "Id" } })('{"id":"a#","$type":"Item"}')
    assert.equal('{"id":"Item|a^23","Discriminator":"Item","Id":"a#"}', finding.text)
  end)
end)

describe("an audit", function()
  local function two_entities(first, second)
    return ([[return { entities = {
      OrderLine = { container = "Orders", key = { "OrderId", "Sku" }, %s },
      Note = { container = "Orders", key = { "A", "B" }, %s },
    } }]]):format(first, second)
  end

  it("refuses both policies in one app, and gives a verdict for each of two", function()
    local w <close> = world.new()
    w:write("rules.lua", two_entities('policy = "switch"', 'policy = "rewrite"'))
    w:write("in.jsonl", line("a/b") .. '{"id":"a|^3Fb","$type":"Note","A":"a","B":"?b"}')
    assert.matches("whole process", w:expect(1, "audit", "rules.lua", "--file", "in.jsonl").err)
    w:write("rules.lua", two_entities('policy = "switch", app = "shop"', 'app = "notes"'))
    local apps = summary(w, 2).apps
    assert.same(
      { "notes", "rewrite", "shop", "switch" },
      { apps[1].name, apps[1].verdict, apps[2].name, apps[2].verdict }
    )
  end)

  it("needs a decision for an unruled document only if its id may change", function()
    local w <close> = world.new()
    assert.equal("unruled", audit(w, 0, world.RULES, { line("a"), '{"id":"x#"}' })[1].status)
    assert.equal("unruled", audit(w, 3, world.RULES, { line("a"), '{"id":"x^23"}' })[1].status)
    assert.equal("unruled", audit(w, 3, world.RULES:gsub("ef10", "ef9"), { line("a"), '{"id":"x"}' })[1].status)
    assert.equal("unruled", audit(w, 3, world.RULES, { '{"id":"x"}' })[1].status)
  end)

  it("moves nothing under a wrong rule", function()
    local w <close> = world.new()
    local found = audit(w, 3, world.RULES:gsub('"OrderId", "Sku"', '"Sku", "OrderId"'), { line("a#"), line("b") })
    assert.same({ "unmatched", "unmatched" }, { found[1].status, found[2].status })
  end)

  it("finds the two keys that meet on the way back", function()
    local w <close> = world.new()
    local documents = { line("#", { id = "o-1|#" }), line("^23") }
    assert.equal("conflict", audit(w, 3, world.rules_with('policy = "switch"'), documents)[1].status)
  end)

  it("takes equal partition keys for one, however they are spelt", function()
    for _, spellings in ipairs({ { '"é"', '"\\u00e9"' }, { "7", "7.0" }, { "1.5", "1.50" }, { "1e2", "100" } }) do
      local w <close> = world.new()
      local old, twin = line("#"):gsub('"t1"', spellings[1]), line("#", { id = "o-1|#" }):gsub('"t1"', spellings[2])
      assert.equal("conflict", audit(w, 3, world.RULES, { old, twin })[1].status)
    end
  end)

  it("lists a partition key of any value as JSON", function()
    local w <close> = world.new()
    local found = audit(w, 3, world.RULES, {
      (line("a#"):gsub('"t1"', "79228162514264337593543950335.0")),
      (line("b#"):gsub('"t1"', "[1]")),
    })
    assert.same({ "rewrite", "blocked" }, { found[1].status, found[2].status })
    assert.equal(2 ^ 96, found[1].partition_key[1])
  end)

  it("from EF 8 names the settings that avoid the rewrite, and the discriminator trap", function()
    local w <close> = world.new()
    local old = line("a", { id = "OrderLine|o-1|a" }):gsub("%$type", "Discriminator")
    assert.equal("o-1|a", audit(w, 2, world.RULES:gsub("ef10", "ef8"), { old })[1].new_id)
    local advice = table.concat(summary(w, 2).apps[1].advice, "\n")
    for _, name in ipairs({ "HasDiscriminatorInJsonIds", "HasShadowIds", "HasEmbeddedDiscriminatorName", "trap" }) do
      assert.matches(name, advice, 1, true)
    end
  end)

  it("says which entities can be affected at all", function()
    local w <close> = world.new()
    local rules = [[return { entities = {
      Counted = { container = "C", key = { { "A", type = "Int32" }, { "B", type = "Guid" } } },
      Dated = { container = "C", key = { { "A", type = "Int32" }, { "Day", type = "DateOnly" } } },
      Lone = { container = "C", key = { "T", "Id" }, partition_key = { "T" } },
      OrderLine = { container = "C", key = { "OrderId", "Sku" } },
    } }]]
    audit(w, 0, rules, { line("a") })
    local result, can_change = summary(w, 0), {}
    for _, entity in ipairs(result.entities) do
      can_change[entity.name] = entity.can_change
    end
    assert.same({ Counted = false, Dated = true, Lone = false, OrderLine = true }, can_change)
    local advice = table.concat(result.apps[1].advice, "\n")
    assert.matches("OrderLine.Sku", advice, 1, true)
    assert.matches("switch is recommended.*Dated.Day", advice)
  end)
end)

describe("cosmid id", function()
  it("prints what each version generates", function()
    local w <close> = world.new()
    for version, expected in pairs({
      ["3.1"] = { "o/|1|a/\\?#^", "a/|/" },
      ["5"] = { "o^|1|a/\\?#^", "a^|/" },
      ["8"] = { "o^|1|a^2F^5C^3F^23^", "a^|^2F" },
      ["ef9"] = { "o^|1|a^2F^5C^3F^23^", "a^|^2F" },
      ["10"] = { "o^|1|a^2F^5C^3F^23^", "a|/" },
      ["11"] = { "o^|1|a/\\?#^", "a|/" },
      ["11+switch"] = { "o^|1|a^2F^5C^3F^23^", "a|/" },
    }) do
      assert.equal(expected[1] .. "\n", w:expect(0, "id", "--ef", version, "o|1", "a/\\?#^").out)
      assert.equal(expected[2] .. "\n", w:expect(0, "id", "--ef", version, "a|/").out)
    end
  end)

  it("takes the switch as a flag, empty parts, and parts that start with a dash", function()
    local w <close> = world.new()
    assert.equal("|-7|é^23\n", w:expect(0, "id", "--ef", "11", "--switch", "--", "", "-7", "é#").out)
    assert.equal("a|^23\n", w:expect(0, "id", "--ef", "11+switch", "--switch", "a", "#").out)
    assert.equal("a|^23\n", w:expect(0, "id", "--ef", "10.0.11", "a", "#").out)
  end)

  it("refuses a version that does not exist", function()
    local w <close> = world.new()
    assert.matches("--ef", w:expect(1, "id", "--ef", "4", "a").err, 1, true)
    assert.matches("only EF 11", w:expect(1, "id", "--ef", "10", "--switch", "a").err)
  end)
end)

local cjson = require("cjson")
local classify = require("cosmid.plan.classify")
local document = require("cosmid.document")
local draft = require("cosmid.authoring.draft")
local from_documents = require("cosmid.authoring.from_documents")
local from_model = require("cosmid.authoring.from_model")
local model = require("cosmid.rules.model")
local reasons = require("cosmid.reasons")
local world = require("spec.support.world")

local line = world.line

-- Returns the rules that init prints, and its text with each comment on one line.
local function init(w, ...)
  local printed = w:expect(0, "init", ...).out
  w:write("rules.lua", printed)
  return assert(load(printed, "rules", "t", {}))(), (printed:gsub("\n *%-%-   ", " "))
end

local function learn(w, documents)
  w:write("in.jsonl", table.concat(documents, "\n"))
  return init(w, "--file", "in.jsonl")
end

local function audit(w, code)
  return w:summary(code, "audit", "rules.lua", "--file", "in.jsonl").counts
end

-- Documents from a template in which each @ is the document's number.
local function many(count, template, list)
  list = list or {}
  for i = 1, count do
    list[#list + 1] = template:gsub("@", tostring(i))
  end
  return list
end

local function says(printed, wanted)
  assert(printed:find(wanted, 1, true), ("expected %q in:\n%s"):format(wanted, printed))
end

describe("init from a database", function()
  it("gives a verdict in two commands", function()
    local w <close> = world.live({ line("a?b"), line("plain", { tenant = "t2", order = "o-2" }) }, { ranges = 3 })
    w.sim:container("shop", "Empty", { partition_key = { "/id" } })
    w.sim:container("shop", "Users", { partition_key = { "/id" } })
    w.sim:load("shop", "Users", { '{"id":"u1","$type":"OrderLine","Name":"Ann"}' })
    w.sim:container("shop", "Sites", { partition_key = { "/Tenant", "/Place/Zip" } })
    w.sim:load("shop", "Sites", { '{"id":"t|z1","$type":"Site","Tenant":"t","Place":{"Zip":"z1"}}' })
    local rules, printed = init(w, "--database", "shop")
    assert.same(load(world.RULES)().entities.OrderLine, rules.entities.OrderLine)
    assert.same({ "Tenant", { "Place", "Zip" } }, rules.entities.Site.key)
    assert.same({ "id" }, rules.entities.OrderLine_2.key)
    assert.same({ value = "OrderLine" }, rules.entities.OrderLine_2.discriminator)
    assert.is_nil(rules.connection_mode)
    says(printed, "They explain 4 of 4 documents")
    says(printed, 'Container "Empty" is empty')
    assert.equal(1, w:summary(2, "audit", "rules.lua", "--database", "shop").counts.rewrite)
    assert.same({ "Site" }, { (next(init(w, "--database", "shop", "--container", "Sites").entities)) })
  end)

  it("refuses a database with nothing to learn from", function()
    local w <close> = world.live()
    says(w:expect(1, "init", "--database", "shop").err, "no documents to learn from")
  end)
end)

describe("init from an export", function()
  local w
  before_each(function()
    w = world.new()
  end)
  after_each(function()
    w:__close()
  end)

  it("proposes the switch for all entities once one key has a slash", function()
    local rules = learn(w, { line("shoes/red"), line("x"), '{"id":"o-1","$type":"Order","TenantId":"t1"}' })
    assert.same({ "switch", "switch" }, { rules.entities.Order.policy, rules.entities.OrderLine.policy })
    assert.equal(1, audit(w, 0).kept)
  end)

  it("leaves the connection mode to the user", function()
    local _, printed = learn(w, { line("gift#card"), line("x") })
    says(printed, "DECIDE: this blocks 1 document.")
    assert.equal(1, audit(w, 3).blocked)
    w:write("rules.lua", (w:read("rules.lua"):gsub("%-%- (connection_mode)", "%1")))
    assert.equal(1, audit(w, 2).rewrite)
  end)

  it("learns from documents far beyond the first", function()
    local documents = many(5000, '{"id":"a@|b@","$type":"T","A":"a@","Copy":"b@","B":"b@"}')
    documents[#documents + 1] = '{"id":"a|b","$type":"T","A":"a","Copy":"stale","B":"b"}'
    documents[#documents + 1] = '{"id":"Rare|1|x^3Fy","Discriminator":"Rare","N":1,"S":"x?y"}'
    local rules, printed = learn(w, documents)
    assert.same({ "A", "B" }, rules.entities.T.key)
    assert.same({ { "N", type = "Int64" }, "S" }, rules.entities.Rare.key)
    assert.same({ "ef8", "ef10" }, rules.from)
    says(printed, "Explains 5,001 of 5,001 documents")
    assert.falsy(printed:find("TWO READINGS: key", 1, true))
  end)

  it("does not let documents with no discriminator hide a later type", function()
    local documents = many(3000, '{"id":"lease-@","Owner":"host"}')
    documents[#documents + 1] = '{"id":"a|b","$type":"Late","A":"a","B":"b"}'
    assert.same({ "A", "B" }, learn(w, documents).entities.Late.key)
  end)

  it("claims the types that it never got to, so that the audit cannot pass over them", function()
    local documents = many(2100, '{"id":"a|b@","$type":"T","A":"a","B":"b@"}')
    w:write("in.jsonl", table.concat(many(1, '{"id":"x|y","$type":"Late"}', documents), "\n"))
    local sample = require("cosmid.authoring.sample")
    local new = sample.new
    finally(function()
      sample.new = new
    end)
    function sample.new() -- one with no room left once the first documents are in
      local full = new()
      function full.offer(self, label, doc)
        return doc["$type"] == "T" and getmetatable(self).offer(self, label, doc)
      end
      return full
    end
    local drafted, unexplained = from_documents({ file = w:path("in.jsonl") })
    w:write("rules.lua", draft.text(drafted))
    assert.same({ 1, 1 }, { unexplained, audit(w, 3).unmatched })
  end)

  it("names both readings of two equal fields", function()
    local _, printed = learn(w, many(5, '{"id":"a@|b@","$type":"T","A":"a@","B":"b@","Copy":"b@"}'))
    says(printed, 'TWO READINGS: key = { "A", "Copy" }')
  end)

  it("tells two dates apart by their numbers", function()
    local rules, printed =
      learn(w, { '{"id":"a|19.09.2026","$type":"T","A":"a","Due":"2026-10-01","Day":"2026-09-19"}' })
    assert.same({ "A", { "Day", type = "DateOnly" } }, rules.entities.T.key)
    assert.falsy(printed:find("TWO READINGS", 1, true))
  end)

  for name, documents in pairs({
    ["an export without the keys"] = many(3, '{"id":"b@|x^3F","$type":"Part"}'),
    ["EF 8 ids with no key field"] = many(3, '{"id":"Part|@","Discriminator":"Part","Note":"n"}'),
    ["a first part that is in no field"] = many(3, '{"id":"b@|x^3F","$type":"Part","Code":"x?"}'),
    ["joined ids with no discriminator"] = many(3, '{"id":"b@|x","Note":"n"}'),
  }) do
    it("says that it cannot explain " .. name .. ", and the audit then asks for a decision", function()
      says(select(2, learn(w, documents)), "UNEXPLAINED: explains 0 of 3 documents")
      assert.equal(3, audit(w, 3).unmatched)
    end)
  end

  it("counts the documents that a good guess misses", function()
    local documents = many(50, '{"id":"a@|b","$type":"T","A":"a@","B":"b"}', { '{"id":"mine","$type":"T"}' })
    says(select(2, learn(w, documents)), 'explains 50 of 51 documents; init could not explain 1, such as the id "mine"')
    assert.equal(1, audit(w, 3).unmatched)
  end)

  it("finds discriminators of the app's own", function()
    local documents = many(9, '{"id":"a@|b","Species":"cat","A":"a@","B":"b"}')
    local rules = learn(w, many(9, '{"id":"b|a@","Species":"dog","A":"a@","B":"b"}', documents))
    assert.same({ { field = "Species" }, { "B", "A" } }, { rules.entities.dog.discriminator, rules.entities.dog.key })

    rules = learn(w, many(3, '{"id":"Dog|d@","Kind":3,"Id":"d@"}', many(3, '{"id":"Cat|c@","Kind":2,"Id":"c@"}')))
    assert.same({ field = "Kind", value = 2, name = "Cat" }, rules.entities.Cat.discriminator)
    assert.equal("ef8", rules.from)
  end)

  it("finds the type or the root in the id", function()
    local documents = many(3, '{"id":"Animal|c@","$type":"Cat","Id":"c@"}')
    local rules = learn(w, many(3, '{"id":"Post|p@","$type":"Post","Id":"p@"}', documents))
    assert.same({ "root", "Animal" }, { rules.entities.Cat.discriminator_in_id, rules.entities.Cat.root })
    assert.equal("type", rules.entities.Post.discriminator_in_id)
  end)

  it("recognises the old and the mixed formats", function()
    for from, documents in pairs({
      ef3 = { '{"id":"Login|idp/|4411","Discriminator":"Login","Subject":"idp|4411"}' },
      ef5 = { '{"id":"Reading|3/9/2021 12:00:00 AM","Discriminator":"Reading","Day":"2021-03-09T00:00:00"}' },
      ef9 = { '{"id":"west^2F7^|a","Id":"west/7|a","$type":"Lane"}' },
      ["ef10 ef11"] = { line("a?b"), line("c?d", { id = "o-1|c?d" }) },
      ["ef8 ef10"] = {
        '{"id":"T|a|b","Discriminator":"T","A":"a","B":"b"}',
        '{"id":"c|d","$type":"T","A":"c","B":"d"}',
      },
    }) do
      local rules, printed = learn(w, documents)
      assert.equal(from, type(rules.from) == "table" and table.concat(rules.from, " ") or rules.from)
      assert.falsy(printed:find("UNEXPLAINED"))
    end
  end)

  it("takes the field Discriminator for EF 8's unless the ids show a later version, and says so", function()
    assert.equal("ef8", learn(w, many(3, '{"id":"x@","Id":"x@","Discriminator":"T"}')).from)
    assert.equal(3, audit(w, 2).rewrite)
    local rules, printed = learn(w, many(3, '{"id":"a@|b","A":"a@","B":"b","Discriminator":"T"}'))
    assert.same({ "ef10", { field = "Discriminator" } }, { rules.from, rules.entities.T.discriminator })
    says(printed, "TWO READINGS: some ids here are not EF 8's")
  end)

  for name, stray in pairs({
    ["another type"] = { '{"id":"1","Version":1,"Discriminator":"Settings"}', 2 },
    ["the same type"] = { '{"id":"seed","Id":"seed","Discriminator":"Blog"}', 3 },
  }) do
    it("does not take a database for a later EF's because of one document of " .. name, function()
      for _, count in ipairs({ 2, 100 }) do
        local documents = many(count, '{"id":"Blog|b@","Id":"b@","Discriminator":"Blog"}', { stray[1] })
        assert.is_nil(learn(w, documents).entities.Blog.discriminator)
        assert.equal(count, audit(w, stray[2]).rewrite)
      end
      assert.matches("see TWO READINGS", w:expect(0, "init", "--file", "in.jsonl").err)
    end)
  end

  it("guesses a partition key only in a clear case", function()
    local documents = many(2, '{"id":"a|b","$type":"T","Shop":"s@","Color":"red","A":"a","B":"b"}')
    assert.same({ "Shop" }, learn(w, documents).entities.T.partition_key)
    local rules, printed = learn(w, { documents[1] })
    assert.is_nil(rules.entities.T.partition_key)
    says(printed, "no field stands out")
  end)

  it("keeps names from the data as text", function()
    for _, name in ipairs({ "end", 'a"]]\nerror("x")--', "\r\0001\\", "\u{202E}é", "--[[" }) do
      local quoted = document.text(name)
      local rules = learn(w, {
        ('{"id":"a|b","$type":%s,%s:"a","B":"b"}'):format(quoted, quoted),
        ('{"id":%s,"$type":%s}'):format(quoted, quoted),
      })
      assert.same({ name, "B" }, rules.entities[name].key)
      assert.equal(1, audit(w, 3).ok)
    end
  end)

  it("reads standard input, and reports bad input", function()
    says(w:expect(0, { "init", "--file", "-", "--container", "Orders", stdin = line("a") }).out, 'container = "Orders"')
    local broken = w:expect(1, { "init", "--file", "-", stdin = line("a") .. '\n{"id":' })
    assert.same({ "", true }, { broken.out, broken.err:find("line 2") ~= nil })
    says(w:expect(1, "init").err, "give one source")
    says(w:expect(1, "init", "--file", "a", "--model", "b").err, "give one source")
  end)
end)

-- Runs init inside this process, and classifies the documents with what it prints.
local function judge(w, documents)
  w:write("in.jsonl", table.concat(documents, "\n"))
  local drafted, unexplained = from_documents({ file = w:path("in.jsonl") })
  local printed, findings, unmatched = draft.text(drafted), {}, 0
  local rules = model.compile(load(printed)(), "rules.lua")
  local classifier = classify.new(rules, rules.entities)
  for i, text in ipairs(documents) do
    local entity, finding = classifier:classify(document.parse(text))
    findings[i] = finding or { reason = "ok" }
    unmatched = unmatched + ((not entity or reasons.by_code[findings[i].reason].status == "unmatched") and 1 or 0)
  end
  assert.equal(unmatched, unexplained, printed)
  return findings, unexplained, printed
end

-- The app's own id wins over the formula, though EF 8's model still calls it generated.
local function has_apps_id(vector)
  return vector.entity.id_source == "custom"
end

describe("init on what real EF wrote", function()
  for version, suffix in pairs({ ef8 = "_ef8", ef9 = "_ef9", ef10 = "", ef11 = "_ef11" }) do
    it("explains every model's documents from " .. version, function()
      local w <close>, by_model, total = world.new(), {}, 0
      for text in io.lines("spec/fixtures/ef-id-vectors.jsonl") do
        local vector = document.parse(text)
        local entity = vector["entity" .. suffix] or vector.entity
        local written = vector["document" .. suffix] or vector.document
        local is_generated = entity.id_source == "generated" and not has_apps_id(vector)
        if type(vector.ids[version]) == "string" and type(written) == "string" and is_generated then
          local doc, name = document.parse(written), document.text(entity)
          doc.id, by_model[name] = vector.ids[version], by_model[name] or {}
          table.insert(by_model[name], document.text(doc))
        end
      end
      for name, documents in pairs(by_model) do
        local _, unexplained, printed = judge(w, documents)
        assert.equal(0, unexplained, name .. "\n" .. printed)
        assert.falsy(printed:find('\n +key = {[^\n]*"id"'), name .. "\n" .. printed)
        total = total + #documents
      end
      assert.is_true(total > 500)
    end)
  end
end)

describe("init on random models", function()
  local ESCAPES = { ["|"] = "^|", ["/"] = "^2F", ["\\"] = "^5C", ["?"] = "^3F", ["#"] = "^23" }
  local PIECES = { "a", "b", "7", "é", " ", "|", "?", "#", "^", "^2F", '"', "/", "\\" }
  local function pick(list)
    return list[math.random(#list)]
  end
  -- Each gives a value's JSON and its text in an id.
  local VALUES = {
    function()
      local value = "s" .. pick(PIECES) .. pick(PIECES) .. math.random(99)
      return cjson.encode(value), value
    end,
    function()
      local value = math.random(-500, 500)
      return tostring(value), tostring(value)
    end,
    function(culture)
      local whole = math.random(999)
      return whole .. ".5", whole .. culture.point .. "50"
    end,
    function()
      return table.unpack(pick({ { "true", "True" }, { "false", "False" } }))
    end,
    function()
      local value = ("2026-01-%02dT03:04:05"):format(math.random(28))
      return '"' .. value .. '.12Z"', value .. ".1200000Z"
    end,
    function(culture)
      local month, day = math.random(12), math.random(28)
      return ('"2026-%02d-%02d"'):format(month, day), culture.date:format(day, month)
    end,
  }
  local CULTURES = { { point = ".", date = "%02d/%02d/2026" }, { point = ",", date = "%d.%d.2026" } }

  local function add_entity(documents, wanted, name, is_old)
    local makers, order, culture, in_id = {}, {}, pick(CULTURES), not is_old and math.random(3) == 1
    for i = 1, 7 do
      makers[i] = pick(VALUES)
      table.insert(order, math.random(i), i)
    end
    local size, nested = math.random(2, 4), math.random(10)
    for _ = 1, 20 do
      local members, texts, old, new = {}, {}, { (is_old or in_id) and name or nil }, { in_id and name or nil }
      for i, make in ipairs(makers) do
        members[i], texts[i] = make(culture)
        members[i] = (i == nested and '"F%d":{"Inner":%s}' or '"F%d":%s'):format(i, members[i])
      end
      for i = 1, size do
        old[#old + 1] = texts[order[i]]:gsub("[|/\\?#]", ESCAPES)
        new[#new + 1] = texts[order[i]]:gsub("|", ESCAPES)
      end
      documents[#documents + 1] = ('{"id":%s,"%s":"%s",%s}'):format(
        cjson.encode(table.concat(old, "|")),
        is_old and "Discriminator" or "$type",
        name,
        table.concat(members, ",")
      )
      wanted[#documents] = { raw = table.concat(new, "|"), escaped = table.concat(old, "|", is_old and 2 or 1) }
    end
  end

  it("explains every document, and leads to the ids of EF 11", function()
    local w <close> = world.new()
    for seed = 1, 40 do
      math.randomseed(seed)
      local documents, wanted, has_slash = {}, {}, false
      for i = 1, math.random(3) do
        add_entity(documents, wanted, "Type" .. i, seed % 3 == 0)
      end
      local findings, unexplained, printed = judge(w, documents)
      assert.equal(0, unexplained, printed)
      for _, ids in ipairs(wanted) do
        has_slash = has_slash or ids.raw:find("[/\\]") ~= nil
      end
      for i, finding in ipairs(findings) do
        local id = finding.new_id or document.parse(documents[i]).id
        assert.equal(has_slash and wanted[i].escaped or wanted[i].raw, id, printed)
      end
    end
  end)

  it("counts exactly the documents that it cannot explain", function()
    local w <close> = world.new()
    for seed = 1, 15 do
      math.randomseed(seed)
      local documents, spoilt = {}, math.random(15)
      add_entity(documents, {}, "Type", seed % 2 == 0)
      for i = 1, spoilt do
        documents[i] = documents[i]:gsub('^{"id":"', "%0x" .. i)
      end
      local _, unexplained, printed = judge(w, documents)
      assert.equal(spoilt, unexplained, printed)
      says(printed, "UNEXPLAINED")
    end
  end)
end)

describe("init --model", function()
  local function from_dump(w, name)
    return init(w, "--model", ("%s/spec/fixtures/models/%s.model.json"):format(world.root, name))
  end

  it("reads the shop under each version", function()
    local w <close> = world.new()
    for major, from in pairs({ [8] = "ef8", [9] = "ef9", [10] = "ef10", [11] = "ef10" }) do
      local rules = from_dump(w, "shop.ef" .. major)
      assert.equal(from, rules.from)
      assert.same(load(world.RULES)().entities.OrderLine, rules.entities.OrderLine)
      assert.same({ major == 8 and "Id" or "id" }, rules.entities.Product.key)
      assert.equal(major > 8 and "type" or nil, rules.entities.LegacyPost.discriminator_in_id)
    end
    w:write("in.jsonl", line("a?b"))
    assert.equal(1, audit(w, 2).rewrite)
  end)

  it("leaves abstract types out, and proposes the switch for a date key", function()
    local w <close> = world.new()
    for major = 8, 11 do
      local entities = from_dump(w, "animals.ef" .. major).entities
      assert.is_nil(entities.Animal)
      assert.equal(major > 8 and "Animal" or nil, entities.Cat.root)
      assert.same({ "Day", type = "DateOnly" }, entities.Reading.key[4])
      assert.equal("switch", entities.Cat.policy)
    end
  end)

  it("reproduces the id of every real document from its model", function()
    local w <close>, classifiers, checked = world.new(), {}, 0
    for text in io.lines("spec/fixtures/ef-id-vectors.jsonl") do
      local vector = document.parse(text)
      for major, suffix in pairs({ [8] = "_ef8", [10] = "" }) do
        local entity, written = vector["entity" .. suffix], vector["document" .. suffix]
        if type(written) == "string" then
          entity.container = "C"
          local dump = document.text({ ef_major = major, entities = { entity } })
          if not classifiers[dump] then
            local rules = model.compile(load(draft.text(from_model(w:path(w:write("m.json", dump)))))(), "rules.lua")
            classifiers[dump] = classify.new(rules, rules.entities)
          end
          local owner, finding = classifiers[dump]:classify(document.parse(written))
          local status = reasons.by_code[finding and finding.reason or "ok"].status
          assert(owner, text)
          assert.equal(major == 8 and has_apps_id(vector), status == "unmatched", text)
          checked = checked + 1
        end
      end
    end
    assert.is_true(checked > 1000)
  end)

  it("takes a byte-order mark, and refuses what is no dump", function()
    local w <close> = world.new()
    w:write("m.json", "\xEF\xBB\xBF" .. w:read(world.root .. "/spec/fixtures/models/shop.ef10.model.json"))
    assert.equal("Product", (next(init(w, "--model", "m.json", "--container", "Catalog").entities)))
    for content, message in pairs({
      [""] = "not the output of ModelDump.cs",
      ["[]"] = "no ef_major",
      ['{"ef_major":12,"entities":[]}'] = "EF Core 12",
      ['{"ef_major":10,"entities":[]}'] = "has no entity",
      ['{"ef_major":10,"entities":[{"name":"A"}]}'] = "entities[1]: container",
    }) do
      says(w:expect(1, "init", "--model", w:write("m.json", content)).err, message)
    end
  end)
end)

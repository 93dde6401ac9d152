-- What users of EF and of other migration tools ran into. Each case names the public thread that it is modelled on.
local world = require("spec.support.world")

local function rules(from, entities, connection_mode)
  local text = "return { from = %q, to = 'ef11', connection_mode = %q, entities = { %s } }"
  return text:format(from, connection_mode or "direct", entities)
end

local function entity(name, key, more)
  local text = "%s = { container = 'Orders', key = { 'Tenant', %s }, partition_key = { 'Tenant' }, %s },"
  return text:format(name, key, more or "")
end

local PART = entity("Part", "'Bin', 'Code'")
local DIRECT, GATEWAY = rules("ef10", PART), rules("ef10", PART, "gateway")

local function part(id, code, more, tenant)
  local text = '{"id":"%s","Tenant":"%s","$type":"Part","Bin":"%s","Code":"%s"%s}'
  return text:format(id, tenant or "t1", id:match("^[^|]*"), code, more and "," .. more or "")
end

local function outcomes(findings)
  local list = {}
  for i, finding in ipairs(findings) do
    list[i] = ("%s %s"):format(finding.status, type(finding.new_id) == "string" and finding.new_id or "-")
  end
  return list
end

local function audit(w, code, rule_text, input)
  w:write("rules.lua", rule_text)
  w:write("in.json", type(input) == "table" and table.concat(input, "\n") or input)
  return w:findings(code, "audit", "rules.lua", "--file", "in.json")
end

local function migrate(w)
  os.remove(w:path("export.run"))
  local plan = w:summary(0, "plan", "rules.lua", "--file", "in.json", "--run", "export.run")
  w:expect(0, "apply", "export.run", "--out", "out.json")
  assert.same({}, w:findings(0, "audit", "rules.lua", "--file", "out.json"))
  return w:read("out.json"), plan
end

local function live(documents)
  return world.live(documents, { partition_key = { "/Tenant" } })
end

-- Expects the same findings from an export and from the container, and then applies the plan to the container.
local function check_both(w, rule_text, documents, code, expected)
  local found = audit(w, code, rule_text, documents)
  assert.same(expected, outcomes(found))
  assert.same(expected, outcomes(w:findings(code, "audit", "rules.lua", "--database", "shop")))
  os.remove(w:path("plan.run"))
  w:plan(code == 3 and 3 or 0)
  w:expect(code == 3 and 3 or 0, "apply", "plan.run")
  return found
end

describe("EF id formats:", function()
  it("two keys with one id (dotnet/efcore#38244)", function()
    local w <close> = world.new()
    local documents = { part("b1|m8^3F", "m8?"), part("b1|m8^3F", "m8^3F", nil, "t2") }
    assert.same({ "rewrite b1|m8?" }, outcomes(audit(w, 2, DIRECT, documents)))
    assert.equal(part("b1|m8?", "m8?") .. "\n" .. documents[2], (migrate(w)))
    documents[3] = part("b1|m8?", "m8?")
    assert.same({ "conflict b1|m8?" }, outcomes(audit(w, 3, DIRECT, documents)))
  end)

  it("EF 8 documents under a later EF (dotnet/efcore#35130)", function()
    local w <close> = world.new()
    local depot = '{"id":"Depot|north","Id":"north","Discriminator":"Depot","Tenant":"t1"}'
    local keep = "discriminator_in_id = 'type', discriminator = { field = 'Discriminator' }"
    assert.same({}, audit(w, 0, rules("ef8", entity("Depot", "'Id'", keep)), depot))

    local defaults = rules("ef8", entity("Depot", "'Id'") .. entity("Truck", "'Id'"))
    assert.same({ "rewrite north" }, outcomes(audit(w, 2, defaults, depot)))
    local migrated, plan = migrate(w)
    assert.equal('{"id":"north","Id":"north","$type":"Depot","Tenant":"t1"}', migrated)
    assert.matches('$type: (absent) -> "Depot"', plan.findings[1].examples[1].detail, 1, true)

    local truck = depot:gsub("Depot", "Truck")
    assert.same({ "conflict north", "conflict north" }, outcomes(audit(w, 3, defaults, { depot, truck })))
    local elsewhere = truck:gsub("t1", "t2")
    assert.same({ "rewrite north", "rewrite north" }, outcomes(audit(w, 2, defaults, { depot, elsewhere })))
    local upgraded = '{"id":"north","$type":"Truck","Tenant":"t1"}'
    assert.same({ "conflict north" }, outcomes(audit(w, 3, defaults, { depot, upgraded })))
  end)

  it("a pipe in a single key, which the switch does not help (dotnet/efcore#35224)", function()
    local w <close> = world.new()
    for _, policy in ipairs({ "policy = 'rewrite'", "policy = 'switch'" }) do
      local entities = entity("Route", "'Id'", policy) .. entity("Lane", "'Id'", "shadow_id = true, " .. policy)
      local found = audit(w, 3, rules("ef9", entities), {
        '{"id":"east|7","Tenant":"t1","$type":"Route"}',
        '{"id":"west^2F7^|a","Id":"west/7|a","Tenant":"t1","$type":"Lane"}',
      })
      assert.same({ "blocked west/7|a" }, outcomes(found))
      assert.matches("The switch does not escape", found[1].reason)
    end
  end)

  it("the pipe escape of EF 3.1 (dotnet/efcore#20665)", function()
    local login = '{"id":"Login|idp/|4411","Discriminator":"Login","Subject":"idp|4411","Tenant":"t1"}'
    local w <close> = live({ login })
    local rule_text = rules("ef3", entity("Login", "'Subject'", "discriminator_in_id = 'type'"))
    assert.matches("stranded", check_both(w, rule_text, { login }, 2, { "rewrite Login|idp^|4411" })[1].reason)
    assert.same({ '{"id":"Login|idp^|4411","$type":"Login","Subject":"idp|4411","Tenant":"t1"}' }, w:documents())
  end)

  it("a date in a key of EF 5 (dotnet/efcore#25100)", function()
    local w <close> = world.new()
    local reading = '{"id":"Reading|%s","%s":"Reading","Day":"2021-03-09T00:00:00","Tenant":"t1"}'
    local rule_text = rules("ef5", entity("Reading", "{ 'Day', type = 'DateTime' }", "discriminator_in_id = 'type'"))
    audit(w, 2, rule_text, reading:format("3/9/2021 12:00:00 AM", "Discriminator"))
    assert.equal(reading:format("2021-03-09T00:00:00.0000000", "$type"), (migrate(w)))
  end)
end)

describe("illegal ids:", function()
  local escaped, raw = part("b2|3^2F8in", "3/8in"), part("b2|3/8in", "3/8in")

  it("a slash is blocked (Azure/azure-cosmos-dotnet-v3#4129)", function()
    local w <close> = live({ escaped })
    check_both(w, DIRECT, { escaped }, 3, { "blocked b2|3/8in" })
    w:expect(3, "apply", "plan.run", "--partial")
    assert.same({ escaped }, w:documents())
  end)

  it("a stranded copy is reported as a duplicate key", function()
    local w <close> = live({ escaped, raw })
    local found = check_both(w, DIRECT, { escaped, raw }, 3, { "blocked -", "conflict b2|3/8in" })
    assert.matches("stranded", found[1].reason)
    assert.matches("duplicated.*stranded", found[2].reason)
    assert.same({ raw, escaped }, w:documents())
  end)

  it("a hash waits for the user to opt in (Azure/azure-cosmos-dotnet-v3#1734)", function()
    local documents = { part("b3|no^2312", "no#12") }
    local w <close> = live(documents)
    local found = check_both(w, GATEWAY, documents, 3, { "blocked b3|no#12" })
    assert.matches("Gateway-mode apps and the JS SDK", found[1].reason, 1, true)
    assert.same(documents, w:documents())
    check_both(w, DIRECT, documents, 2, { "rewrite b3|no#12" })
    assert.same({ part("b3|no#12", "no#12") }, w:documents())
  end)

  it("percent signs, trailing spaces and accents (Azure/azure-cosmos-dotnet-v2#458)", function()
    local documents = { part("b4|5%ab^3F", "5%ab?", nil, "Malmö"), part("b4|cap^3F ", "cap? ", nil, "Malmö") }
    local w <close> = live(documents)
    check_both(w, GATEWAY, documents, 3, { "blocked b4|5%ab?", "blocked b4|cap? " })
    assert.same(documents, w:documents())
    check_both(w, DIRECT, documents, 2, { "rewrite b4|5%ab?", "rewrite b4|cap? " })
    assert.same({ part("b4|5%ab?", "5%ab?", nil, "Malmö"), part("b4|cap? ", "cap? ", nil, "Malmö") }, w:documents())
    local header = require("cosmid.partition").header('["Malmö","😀"]')
    assert.equal('x-ms-documentdb-partitionkey: ["Malm\\u00f6","\\ud83d\\ude00"]', header)
  end)
end)

describe("values that other tools changed keep their text:", function()
  for name, members in pairs({
    ["dates (data-migration-desktop-tool#103)"] = '"A":"2025-06-01T08:00:00.000Z","B":"2025-06-01T08:00:00Z",'
      .. '"C":"2025-06-01T08:00:00.120000+05:30"',
    ["64-bit integers (data-migration-desktop-tool#152)"] = '"Ticks":638843616001234567,"Max":9223372036854775807,'
      .. '"Over":18446744073709551615',
    ["floats (data-migration-desktop-tool#71)"] = '"Mass":1830.402918273645,"Post":7120,"Price":4.50,"Tiny":1E-7',
    ["nulls and arrays (data-migration-desktop-tool#64)"] = '"Note":null,"Slots":[null,1,null],'
      .. '"Grid":[[{"k":1}],[]],"Tags":[],"Extra":{}',
  }) do
    it(name, function()
      local documents = { part("b5|x^3F", "x?", members) }
      local w <close> = live(documents)
      check_both(w, DIRECT, documents, 2, { "rewrite b5|x?" })
      assert.same({ part("b5|x?", "x?", members) }, w:documents())
      assert.equal(part("b5|x?", "x?", members), (migrate(w)))
    end)
  end

  it("a long integer in a key", function()
    local text = '{"id":"9007199254740993|x%s","Tenant":"t1","$type":"Part","Bin":9007199254740993,"Code":"x?"}'
    local w <close> = live({ text:format("^3F") })
    check_both(w, DIRECT, { text:format("^3F") }, 2, { "rewrite 9007199254740993|x?" })
    assert.same({ text:format("?") }, w:documents())
  end)
end)

describe("export files:", function()
  local D, ONE = part("b7|é^3F", "é?"), { "rewrite b7|é?" }

  local function refusal(w, input)
    w:write("rules.lua", DIRECT)
    local result = w:expect(1, "audit", "rules.lua", "--file", w:write("in.json", input))
    assert.equal("", result.out)
    return result.err
  end

  it("a Data Explorer download (Azure/cosmos-explorer#2143)", function()
    local w <close> = world.new()
    local indented = "[\n    {\n        " .. D:sub(2, -2):gsub('":', '": '):gsub(",", ",\n        ") .. "\n    }\n]"
    assert.same(ONE, outcomes(audit(w, 2, DIRECT, indented)))
    assert.matches("missing.*SELECT %*", audit(w, 3, DIRECT, '[{"id":"b7|é^3F","$type":"Part"}]')[1].reason)
    assert.matches("CSV", refusal(w, "sep=,\nid,Tenant\nb7|é^3F,t1"))
  end)

  it("lines, arrays, replies and truncation", function()
    local w <close> = world.new()
    for _, input in ipairs({ D .. "\r\n\r\n", "[" .. D .. "]", D, '{"Documents":[' .. D .. '],"_count":1}' }) do
      assert.same(ONE, outcomes(audit(w, 2, DIRECT, input)))
    end
    assert.matches("line 1, column " .. utf8.len(D) + 11, refusal(w, "[" .. D .. ',{"id":"b'))
  end)

  it("a UTF-8 byte-order mark (Azure/Azure-DataFactory#91)", function()
    local w <close> = world.new()
    assert.same(ONE, outcomes(audit(w, 2, DIRECT, "\xEF\xBB\xBF" .. D)))
  end)

  it("PowerShell redirection (Azure/azure-cli#28497)", function()
    local w <close> = world.new()
    local latin1 = D:gsub("é", "\xE9")
    assert.same(ONE, outcomes(audit(w, 2, DIRECT, "\xFF\xFE" .. ("[" .. latin1 .. "]"):gsub(".", "%0\0"))))
    assert.matches("line 1, column 11: the text is not valid UTF-8", refusal(w, latin1), 1, true)
  end)
end)

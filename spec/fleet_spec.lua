local mock = require("spec.support.mock")
local world = require("spec.support.world")

local line = world.line
local OLD, NEW = line("a#"), line("a#", { id = "o-1|a#" })

local function add_database(w, name, documents, container)
  w.sim:container(name, container or "Orders", { partition_key = { "/TenantId" } })
  w.sim:load(name, container or "Orders", documents)
end

local function plan(w, code, ...)
  return w:summary(code, "plan", "rules.lua", "--tenants", "tenants.lua", "--run", "plan.run", ...)
end

local function audit(w, code, ...)
  return w:summary(code, "audit", "rules.lua", "--tenants", "tenants.lua", ...)
end

local function errors(summary)
  local found = {}
  for _, tenant in ipairs(summary.tenants) do
    found[tenant.name] = tenant.error
  end
  return found
end

local function verdicts(summary)
  local found = {}
  for _, app in ipairs(summary.apps) do
    found[app.name] = app.verdict
  end
  return found
end

describe("a fleet of 200 tenants", function()
  it("goes on past those that fail, and a second run does only what is left", function()
    local w <close> = world.live()
    w:write(
      "tenants.lua",
      [[local tenants = {}
      for i = 1, 200 do tenants[i] = { name = "t" .. i, database = "db" .. i, connection_env = "COSMOS_" .. i } end
      return tenants]]
    )
    for i = 1, 200 do
      add_database(w, "db" .. i, { OLD, line("plain") })
      w.env["COSMOS_" .. i] = w.sim.connection_string
    end
    local function set_credentials(broken)
      for i = 1, 4 do
        w.env["COSMOS_" .. i] = w.sim.connection_string
      end
      if broken then
        w.env.COSMOS_1, w.env.COSMOS_2 = nil, nil
        w.env.COSMOS_3 = ("AccountEndpoint=%s;AccountKey=QUJD"):format(w.sim.endpoint)
        w.env.COSMOS_4 = ("AccountEndpoint=%s;AccountKey=%s"):format(mock.closed_url(), w.sim.key)
      end
    end
    local function assert_named(found)
      assert.matches("COSMOS_1 is not set", found.t1)
      assert.matches("COSMOS_2 is not set", found.t2)
      assert.matches("does not accept the key", found.t3)
      assert.matches("cannot reach it", found.t4)
    end

    set_credentials(true)
    local first = plan(w, 3)
    assert_named(errors(first))
    assert.equal(196, first.counts.rewrite)
    assert.equal("cosmid plan rules.lua --tenants tenants.lua --run plan.run", first.next)
    assert.equal(0, w:summary(3, "apply", "plan.run").moves.moved)

    set_credentials(false)
    w.sim:reset_stats()
    assert.equal(200, plan(w, 0).counts.rewrite)
    assert.equal(4, w.sim:stats().kinds.pkranges)
    assert.matches(
      "never overwrites",
      w:expect(1, "plan", "rules.lua", "--tenants", "tenants.lua", "--run", "plan.run").err
    )

    set_credentials(true)
    w.sim:fault({ database = "db5", kind = "batch", status = 429, retry_after_ms = 1 })
    w.sim:fault({ database = "db6", status = 429, retry_after_ms = 1, times = 20 })
    local applied = w:summary(1, "apply", "plan.run")
    assert_named(errors(applied))
    assert.matches("stays throttled", errors(applied).t5)
    assert.equal(195, applied.moves.moved)
    assert.same(errors(applied), errors(w:summary(0, "report", "plan.run")))

    set_credentials(false)
    w.sim:clear_faults()
    w.sim:reset_stats()
    assert.same({}, errors(w:summary(0, "apply", "plan.run")))
    assert.equal(10, w.sim:stats().kinds.batch) -- a probe and a move for each of five
    for i = 1, 200 do
      assert.same({ NEW, line("plain") }, w:documents("Orders", "db" .. i))
    end
    assert.equal(200, w:summary(0, "verify", "plan.run").checked.as_planned)
    assert.is_nil(w:read("plan.run"):find(w.sim.key, 1, true))
  end)
end)

describe("a fleet", function()
  local function three_tenants(w, fields)
    add_database(w, "a", { OLD })
    add_database(w, "b", { OLD, line("shoes/red") })
    add_database(w, "c", { OLD })
    local form = 'return { { name = "a", database = "a", %s }, { name = "b", database = "b", %s }, '
      .. '{ name = "c", database = "c", %s } }'
    w:write("tenants.lua", form:format(fields[1] or "", fields[2] or "", fields[3] or ""))
  end

  it("that one app serves is held back by one blocked tenant, even a canary", function()
    local w <close> = world.live()
    three_tenants(w, {})
    assert.is_true(plan(w, 3).apps[1].switch_required)
    w:expect(3, "apply", "plan.run")
    w:expect(3, "apply", "plan.run", "--only", "a")
    assert.equal(0, w.sim:stats().writes)
    assert.equal(3, w:summary(3, "apply", "plan.run", "--partial").moves.moved)
  end)

  it("holds back only the app that has a decision to make", function()
    local w <close> = world.live()
    three_tenants(w, { 'app = "east"', 'app = "east"', 'app = "west"' })
    assert.same({ east = "decide", west = "rewrite" }, verdicts(plan(w, 3)))
    assert.same({ east = "decide", west = "applied" }, verdicts(w:summary(3, "apply", "plan.run")))
    assert.same({ { OLD }, { NEW } }, { w:documents("Orders", "a"), w:documents("Orders", "c") })
  end)

  it("lets a tenant with its own app override the policy, and no other", function()
    local w <close> = world.live()
    local switch = 'overrides = { entities = { OrderLine = { policy = "switch" } } }'
    three_tenants(w, { "", switch })
    assert.matches(
      "tenant a .* tenant b .* in one app",
      w:expect(1, "audit", "rules.lua", "--tenants", "tenants.lua").err
    )
    three_tenants(w, { 'app = "main"', 'app = "b", ' .. switch, 'app = "main"' })
    assert.same({ main = "rewrite", b = "switch" }, verdicts(audit(w, 2)))
  end)

  it("applies, verifies and reverts a canary alone", function()
    local w <close> = world.live()
    three_tenants(w, {})
    w.sim:delete("b", "Orders", { "t1" }, "o-1|shoes^2Fred")
    local narrow = audit(w, 2, "--only", "a", "--only", "c")
    assert.equal(2, #narrow.tenants)
    assert.matches("Only .*a, c", table.concat(narrow.notes))
    plan(w, 0)
    assert.matches('no tenant is named "aa"; did you mean "a"', w:expect(1, "apply", "plan.run", "--only", "aa").err)
    assert.equal(1, w:summary(0, "apply", "plan.run", "--only", "a").moves.moved)
    assert.same({ { NEW }, { OLD } }, { w:documents("Orders", "a"), w:documents("Orders", "b") })
    w:expect(0, "verify", "plan.run", "--only", "a")
    w:expect(2, "verify", "plan.run")
    w:expect(0, "apply", "plan.run")
    w:expect(0, "revert", "plan.run", "--only", "a")
    assert.same({ { OLD }, { NEW } }, { w:documents("Orders", "a"), w:documents("Orders", "b") })
  end)

  it("gives each tenant its params and rules, which the run file keeps", function()
    local w <close> = world.live()
    w:write("rules.lua", world.rules_with("transform = function(doc) doc.Tag = params.region .. params.wave end,"))
    os.execute(("mkdir '%s'"):format(w:path("fleet")))
    w:write("fleet/plain.lua", world.RULES)
    w:write(
      "fleet/tenants.lua",
      [[return {
        { name = "a", database = "a", params = { region = "eu", wave = "overruled" } },
        { name = "b", database = params.prefix .. "b", params = { region = "us" } },
        { name = "c", database = "c", rules = "plain.lua" },
      }]]
    )
    for _, name in ipairs({ "a", "x-b", "c" }) do
      add_database(w, name, { OLD })
    end
    local params = { "--param", "wave=1", "--param", "prefix=x-" }
    w:expect(0, "plan", "rules.lua", "--tenants", "fleet/tenants.lua", "--run", "plan.run", table.unpack(params))
    for _, name in ipairs({ "rules.lua", "fleet/plain.lua", "fleet/tenants.lua" }) do
      assert(os.remove(w:path(name)))
    end
    w:expect(0, "apply", "plan.run")
    assert.same({ line("a#", { id = "o-1|a#", extra = '"Tag":"eu1"' }) }, w:documents("Orders", "a"))
    assert.same({ line("a#", { id = "o-1|a#", extra = '"Tag":"us1"' }) }, w:documents("Orders", "x-b"))
    assert.same({ NEW }, w:documents("Orders", "c"))
    w:expect(0, "verify", "plan.run")
  end)

  it("may mix export files with databases", function()
    local w <close> = world.live({ OLD })
    w:write("one.jsonl", OLD .. "\n")
    w:write(
      "tenants.lua",
      [[return { { name = "live", database = "shop" },
        { name = "a", file = "one.jsonl" }, { name = "b", file = "two.json" } }]]
    )
    assert.matches("two.json", errors(plan(w, 3)).b)
    w:write("two.json", "[" .. OLD .. "]")
    plan(w, 0)
    w:expect(0, "apply", "plan.run", "--out", ".")
    assert.same({ NEW .. "\n", "[" .. NEW .. "]", NEW }, { w:read("a.jsonl"), w:read("b.json"), w:documents()[1] })
    assert.equal(3, w:summary(0, "verify", "plan.run").checked.as_planned)
  end)

  it("finishes a plan that was killed, and only with the same rules", function()
    local w <close> = world.live()
    three_tenants(w, {})
    w.sim:fault({ database = "c", kind = "query", hang = true })
    local process = w:start({ "plan", "rules.lua", "--tenants", "tenants.lua", "--run", "plan.run" })
    world.wait_until(function()
      return w.sim:stats().faults > 0
    end)
    process:kill()
    process:wait()
    w.sim:clear_faults()
    w:expect(3, "apply", "plan.run")
    w:write("rules.lua", world.rules_with('ttl = "restart",'))
    local refusal = w:expect(1, "plan", "rules.lua", "--tenants", "tenants.lua", "--run", "plan.run")
    assert.matches("other rules or tenants", refusal.err)
    w:write("rules.lua", world.RULES)
    local counts = plan(w, 3).counts
    assert.same({ 3, 1 }, { counts.rewrite, counts.blocked })
  end)
end)

describe("tenants that share a database", function()
  it("are refused if they share a container too", function()
    local w <close> = world.live({ OLD })
    w:write("tenants.lua", 'return { { name = "a", database = "shop" }, { name = "b", database = "shop" } }')
    local refusal = w:expect(1, "plan", "rules.lua", "--tenants", "tenants.lua", "--run", "plan.run")
    assert.matches("tenant b: tenant a has the same database and container Orders", refusal.err)
    assert.is_nil(w:read("plan.run"))

    w.env.OTHER = w.sim.connection_string
    w:write("tenants.lua", (w:read("tenants.lua"):gsub('"b",', '"b", connection_env = "OTHER",')))
    local summary = plan(w, 3)
    assert.matches("has the same database and container", select(2, next(errors(summary))))
    assert.equal(1, summary.counts.rewrite)
    w:expect(3, "apply", "plan.run")
    assert.same({ OLD }, w:documents())
  end)

  it("do not take each other's containers for forgotten ones", function()
    local w <close> = world.live()
    w:write("rules.lua", (world.RULES:gsub('"Orders"', 'params.prefix .. "Orders"')))
    add_database(w, "shop", { OLD }, "a-Orders")
    add_database(w, "shop", { OLD }, "b-Orders")
    w:write(
      "tenants.lua",
      [[return { { name = "a", database = "shop", params = { prefix = "a-" } },
        { name = "b", database = "shop", params = { prefix = "b-" } } }]]
    )
    assert.equal(2, plan(w, 0).counts.rewrite)
    w:expect(0, "apply", "plan.run", "--only", "a")
    w:expect(0, "verify", "plan.run", "--only", "a")
    assert.same({ { NEW }, { OLD } }, { w:documents("a-Orders"), w:documents("b-Orders") })
  end)
end)

describe("a mistake in a tenants file", function()
  it("gets one message before anything is read, and no secret is repeated", function()
    local w <close> = world.live()
    for entries, expected in pairs({
      [""] = "lists no tenant",
      ['"a"'] = "expected a table",
      ['{ database = "a" }'] = 'tenant 1: the field "name" is missing',
      ['{ name = "", database = "a" }'] = "name: it is empty",
      ['{ name = "a" }'] = "give either database or file",
      ['{ name = "a", databse = "a" }'] = 'did you mean "database"?',
      ['{ name = "a", database = "a" }, { name = "a", database = "b" }'] = "two tenants have this name",
      ['{ name = "a", database = "a", connection_env = "SECRET" }'] = "never the connection string itself",
      ['{ name = "a", database = "a", endpoint = "SECRET" }'] = "tenant a: endpoint must be a URL",
      ['{ name = "a", database = "a", connection_string = "SECRET" }'] = 'unknown field "connection_string"',
      ['{ name = "a", database = "a", params = { f = function() end } }'] = "must be plain data",
      ['{ name = "a", database = "a", overrides = { to = "ef12" } }'] = "tenant a: rules.lua",
      ['{ name = "a", database = "a", rules = "absent.lua" }'] = "tenant a: absent.lua",
      ['{ name = "a", database = "a", container = "Order" }'] = "tenant a: rules.lua has no entity in container",
    }) do
      w:write("tenants.lua", "return { " .. entries:gsub("SECRET", w.sim.connection_string) .. " }")
      local result = w:expect(1, "audit", "rules.lua", "--tenants", "tenants.lua")
      assert.matches("^cosmid: [^\n]*\n$", result.err)
      assert.matches(expected, result.err, 1, true)
      assert.is_nil(result.err:find(w.sim.key, 1, true))
    end
    assert.equal(0, w.sim:stats().requests)
  end)
end)

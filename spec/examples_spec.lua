local cosmid = require("cosmid")
local model = require("cosmid.rules.model")
local uv = require("luv")
local world = require("spec.support.world")

local line = world.line
local SHOP = world.root .. "/scripts/sample/shop.jsonl"

local function rule(name)
  return ("%s/rules/%s.lua"):format(world.root, name)
end

local function lua_files(folder)
  local names = {}
  for name in uv.fs_scandir_next, assert(uv.fs_scandir(folder)) do
    names[#names + 1] = name:match("^(.*)%.lua$")
  end
  return world.sorted(names)
end

local function migrate(w, name)
  w:expect(0, "plan", rule(name), "--database", "shop", "--run", "plan.run")
  w:expect(0, "apply", "plan.run")
  w:expect(0, "verify", "plan.run")
end

describe("the example rule file", function()
  for _, name in ipairs(lua_files("rules")) do
    it(name .. " passes its examples", function()
      local w <close> = world.new()
      local count, rules = 0, cosmid.rules(rule(name))
      for _, entity in ipairs(model.load(rule(name)).entities) do
        for _, example in ipairs(entity.examples) do
          local found = rules:classify(example.document)
          assert.same({ entity.name, example.status }, { found.entity, found.status })
          assert.equal(example.new_id, found.status == "rewrite" and found.new_id or nil)
          count = count + 1
        end
      end
      assert.is_true(count > 0)
      w:expect(0, "test", rule(name))
    end)
  end

  it("change_key changes a key everywhere", function()
    local product = '{"id":"main|%s","TenantId":"t1","$type":"Product","Catalog":"main","Sku":"%s"}'
    local basket = '{"id":"b-1","TenantId":"t1","$type":"Basket","Items":[{"Sku":"%s","Price":4.50},{"Sku":"tea"}]}'
    local w <close> =
      world.live({ product:format("shoes^2Fred", "shoes/red"), basket:format("shoes/red"), line("shoes/red") })
    migrate(w, "change_key")
    local after = { basket:format("shoes-red"), product:format("shoes-red", "shoes-red"), line("shoes-red") }
    assert.same(after, w:documents())
  end)

  it("merge_twins adds quantities up, unless the prices differ", function()
    local function priced(id, quantity, price)
      return line("a#", { id = id, extra = ('"Quantity":%d,"Price":%s'):format(quantity, price) })
    end
    local w <close> = world.live({ priced("o-1|a^23", 2, "4.50"), priced("o-1|a#", 3, "9.99") })
    assert.equal("conflict", w:findings(3, "audit", rule("merge_twins"), "--database", "shop")[1].status)
    w.sim:put("shop", "Orders", priced("o-1|a#", 3, "4.50"))
    migrate(w, "merge_twins")
    assert.same({ priced("o-1|a#", 5, "4.50") }, w:documents())
  end)

  it("two_apps gives each app its verdict", function()
    local w <close> = world.new()
    local attachment = '{"id":"o-1|a^2Fb","TenantId":"t1","$type":"Attachment","OrderId":"o-1","Path":"a/b"}'
    w:write("in.jsonl", line("what?") .. "\n" .. attachment)
    local verdicts = {}
    for _, app in ipairs(w:summary(2, "audit", rule("two_apps"), "--file", "in.jsonl").apps) do
      verdicts[app.name] = app.verdict
    end
    assert.same({ shop = "rewrite", archive = "switch" }, verdicts)
  end)

  it("ef8_to_ef11 renames the discriminator and keeps the key's property", function()
    local w <close> = world.live({ '{"id":"Order|o-1","Discriminator":"Order","TenantId":"t1","Id":"o-1"}' })
    migrate(w, "ef8_to_ef11")
    assert.same({ '{"id":"o-1","$type":"Order","TenantId":"t1","Id":"o-1"}' }, w:documents())
  end)

  it("tenant_override changes one tenant and no other", function()
    local w <close> = world.new()
    w:write("in.jsonl", line("shoes/red"))
    local tenants = 'return { { name = "a", file = "in.jsonl", rules = %q, params = { separator = "%%" } }, '
      .. '{ name = "b", file = "in.jsonl" } }'
    w:write("tenants.lua", tenants:format(rule("tenant_override")))
    local found = {}
    for _, finding in ipairs(w:findings(3, "audit", rule("rewrite"), "--tenants", "tenants.lua")) do
      found[finding.tenant] = finding.status .. " " .. finding.new_id
    end
    assert.same({ a = "rewrite o-1|shoes%red", b = "blocked o-1|shoes/red" }, found)
  end)
end)

describe("the example script", function()
  local function script(name)
    return ("%s/scripts/%s.lua"):format(world.root, name)
  end

  for _, name in ipairs({ "backfill", "count_types", "export", "find", "preview" }) do
    it(name .. " gives its usage", function()
      local w <close> = world.new()
      assert.matches("usage: " .. name .. ".lua", w:expect(1, "run", script(name)).err, 1, true)
    end)
  end

  it("export writes every document exactly, one to a line", function()
    local extra = '"Big":18446744073709551615,\n"Price":4.50'
    local w <close> = world.live({ line("a", { extra = extra }), line("b", { tenant = "t2" }) }, { ranges = 2 })
    local out = w:expect(0, "run", script("export"), "shop", "Orders").out
    assert.equal(2, select(2, out:gsub("}\n", "")))
    assert.matches((extra:gsub("\n", "")), out, 1, true)
  end)

  it("find shows a stranded document", function()
    local w <close> = world.live({ line("a/b", { id = "o-1|a/b" }), line("c") })
    assert.matches('\n  "Sku": "a/b",\n', w:expect(0, "run", script("find"), "shop", "Orders", "o-1|a/b").out, 1, true)
    assert.matches("no document", w:expect(1, "run", script("find"), "shop", "Orders", "' OR true").err)
  end)

  it("count_types counts the sample shop", function()
    local w <close> = world.new()
    assert.equal('{"Order": 6, "OrderLine": 18}\n', w:expect(0, "run", script("count_types"), SHOP).out)
  end)

  it("preview shows the rewrites", function()
    local w <close> = world.new()
    w:write("in.jsonl", line("a#") .. "\n" .. line("b"))
    local out = w:expect(0, "run", script("preview"), "rules.lua", "in.jsonl").out
    local id, after = out:match("^(%S+) becomes (.*)\n$")
    assert.same({ '"o-1|a^23"', line("a#", { id = "o-1|a#" }) }, { id, (after:gsub("%s", "")) })
  end)

  it("backfill fills in what is missing, once", function()
    local w <close> = world.live({ line("a"), line("b", { extra = '"Unit":null' }), line("c#") })
    local arguments = { "run", script("backfill"), "shop", "Orders", "OrderLine", "Unit", "kg" }
    assert.equal("2 changed\n", w:expect(0, arguments).out)
    assert.equal("0 changed\n", w:expect(0, arguments).out)
    local kg = { extra = '"Unit":"kg"' }
    assert.same({ line("a", kg), line("b", { extra = '"Unit":null' }), line("c#", kg) }, w:documents())
  end)
end)

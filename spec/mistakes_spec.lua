-- Slips in rules and commands that could lose a document, leak a key or pass for "nothing to do".
local uv = require("luv")
local world = require("spec.support.world")

local line = world.line

local function export(w, ...)
  return w:write("in.jsonl", table.concat({ ... }, "\n") .. "\n")
end

local function plan(w, code, file)
  return w:findings(code, "plan", "rules.lua", "--file", file, "--run", "plan.run")
end

describe("a misnamed partition key, in an export", function()
  local MERGING = world.rules_with("resolve = function(_, twin) return twin end,")
  local OF_TWO_TENANTS = { line("a#b", { tenant = "acme" }), line("a#b", { tenant = "globex", id = "o-1|a#b" }) }

  it("leaves a document unmatched where it is part of the key", function()
    local w <close> = world.new()
    w:write("rules.lua", (MERGING:gsub("TenantId", "TenantID")))
    local found = plan(w, 3, export(w, table.unpack(OF_TWO_TENANTS)))
    assert.equal("unmatched", found[1].status)
    assert.matches('no TenantID; did you mean "TenantId"', found[1].reason, 1, true)
  end)

  it("never lets resolve merge two tenants' documents", function()
    local w <close> = world.new()
    w:write("rules.lua", (MERGING:gsub('"TenantId", ', ""):gsub("TenantId", "TenantID")))
    local found = plan(w, 3, export(w, table.unpack(OF_TWO_TENANTS)))
    assert.equal("conflict", found[1].status)
    assert.matches("they have no TenantID", found[1].reason, 1, true)
  end)
end)

describe("a misnamed lone key", function()
  it("does not excuse an id that the document's own properties make up", function()
    local w <close> = world.new()
    w:write("rules.lua", (world.RULES:gsub('"OrderId", "Sku"', '"Code"')))
    local own_key = '{"id":"x|a^23b","TenantId":"t1","$type":"OrderLine","Note":"c#"}'
    local found = plan(w, 3, export(w, line("a#b"), own_key))
    assert.same({ 1, "unmatched", "o-1|a^23b" }, { #found, found[1].status, found[1].id })
    assert.matches("it has no Code", found[1].reason, 1, true)
  end)

  for name, case in pairs({
    ["a date"] = { "ef10", '"id":"s1|09^2F19^2F2026","Sensor":"s1","Day":"2026-09-19"' },
    ["a number and a date"] = { "ef10", '"id":"7|09^2F19^2F2026","Sensor":7,"Day":"2026-09-19"' },
    ["nested properties"] = { "ef10", '"id":"s1|a^23b","K":{"Sensor":"s1","Name":"a#b"}' },
    ["one value, under EF 9"] = { "ef9", '"id":"west^237","Name":"west#7"' },
    ["the type, beside both discriminators"] = { "ef8", '"id":"OrderLine|a","Discriminator":"OrderLine","Name":"a"' },
  }) do
    it("does not excuse an id that is made of " .. name, function()
      local w <close> = world.new()
      w:write("rules.lua", (world.RULES:gsub('"OrderId", "Sku"', '"Code"'):gsub("ef10", case[1])))
      local found = plan(w, 3, export(w, ('{%s,"TenantId":"t1","$type":"OrderLine"}'):format(case[2])))
      assert.equal("unmatched", found[1].status)
    end)
  end
end)

describe("a forgotten entity", function()
  local RAW = '{"id":"o|a#b","TenantId":"t1","$type":"Forgotten"}'

  it("needs a decision for a raw id only where the target escapes it", function()
    local w <close> = world.new()
    local file = export(w, line("plain"), RAW)
    w:expect(0, "audit", "rules.lua", "--file", file)
    w:expect(3, "audit", "rules.lua", "--file", file, "--reverse")
    w:expect(3, "audit", w:write("switch.lua", world.rules_with('policy = "switch",')), "--file", file)
  end)

  it("needs a decision whatever its id when the target is older than EF 10", function()
    local w <close> = world.new()
    w:write("rules.lua", (world.RULES:gsub('to = "ef11"', 'to = "ef9"')))
    w:expect(3, "audit", "rules.lua", "--file", export(w, line("plain"), '{"id":"a","$type":"Forgotten"}'))
  end)
end)

describe("a source that is given twice", function()
  it("is refused, since one would go unread", function()
    local w <close> = world.new()
    local old, new = w:write("old.jsonl", line("a#")), w:write("new.jsonl", line("plain"))
    assert.matches("%-%-file.* at most 1", w:expect(1, "audit", "rules.lua", "--file", old, "--file", new).err)
  end)
end)

describe("apply --out", function()
  it("writes through a link, and refuses names that would not keep the result", function()
    local w <close> = world.new()
    plan(w, 0, export(w, line("a#")))
    for _, name in ipairs({ "", "-", "plan.run-wal" }) do
      assert.matches("^cosmid: %-%-out ", w:expect(1, "apply", "plan.run", "--out=" .. name).err)
    end
    assert(uv.fs_symlink(w:write("target.jsonl", "stale"), w:path("link")))
    w:expect(0, "apply", "plan.run", "--out", "link")
    assert.matches('"o%-1|a#"', w:read("target.jsonl"))
  end)

  it("knows its input in shared memory, and from standard input", function()
    local w <close> = world.new()
    local shared = assert(uv.fs_mkdtemp("/dev/shm/cosmid-spec-XXXXXX"))
    finally(function()
      os.execute(("rm -rf '%s'"):format(shared))
    end)
    plan(w, 0, w:write(shared .. "/in.jsonl", line("a#")))
    assert.matches("own input", w:expect(1, "apply", "plan.run", "--out", shared .. "/in.jsonl").err)

    w:expect(0, { "plan", "rules.lua", "--file", "-", "--run", "piped.run", stdin = w:read(export(w, line("a#"))) })
    assert.matches("own input", w:expect(1, "apply", "piped.run", "--out", "in.jsonl").err)
    assert.equal(line("a#") .. "\n", w:read("in.jsonl"))
  end)

  it("replaces neither another run file nor the rules, and names a missing folder", function()
    local w <close> = world.new()
    plan(w, 0, export(w, line("a#")))
    local other = w:read("plan.run")
    assert.matches("is a run file", w:expect(1, "apply", "plan.run", "--out", w:write("other.run", other)).err)
    assert.matches("own rule file", w:expect(1, "apply", "plan.run", "--out", "rules.lua").err)
    assert.matches("no folder nowhere", w:expect(1, "apply", "plan.run", "--out", "nowhere/out.jsonl").err)
    assert.same({ other, world.RULES }, { w:read("other.run"), w:read("rules.lua") })
  end)
end)

describe("verify", function()
  it("misses no document that has gone from an export, though it never moved", function()
    local w <close> = world.new()
    plan(w, 0, export(w, line("a#"), line("plain")))
    w:expect(0, "apply", "plan.run", "--out", "out.jsonl")
    w:write("out.jsonl", w:read("out.jsonl"):match("[^\n]*\n"))
    assert.matches("fewer documents .*%(1 fewer%)", w:findings(3, "verify", "plan.run")[1].reason)
    assert.matches("fewer documents", w:expect(3, "verify", "plan.run").out)
  end)
end)

describe("a fleet's verdict", function()
  local function fleet(w)
    w:write("empty.jsonl", "")
    export(w, line("plain"))
    return w:write("tenants.lua", 'return { { name = "a", file = "in.jsonl" }, { name = "b", file = "empty.jsonl" } }')
  end

  it("names the tenants in which nothing was claimed", function()
    local w <close> = world.new()
    assert.matches("any document of: b%.", w:summary(0, "audit", "rules.lua", "--tenants", fleet(w)).caveats[1])
  end)

  it("says in verify too that the plan covered only some tenants", function()
    local w <close> = world.new()
    w:expect(0, "plan", "rules.lua", "--tenants", fleet(w), "--only", "a", "--run", "plan.run")
    assert.matches("for them alone: a%.", w:summary(0, "verify", "plan.run").caveats[1])
  end)
end)

describe("a mistake in a Lua file", function()
  it("is reported without the key that it quotes", function()
    local w <close> = world.new()
    w:write("tenants.lua", 'return { { name = "a", connection_env = "AccountEndpoint=x;AccountKey=c2VjcmV0==;\n} }')
    local message = w:expect(1, "audit", "rules.lua", "--tenants", "tenants.lua").err
    assert.matches("unfinished string.*AccountKey=%(hidden%)", message)
    assert.is_nil(message:find("c2VjcmV0"))
  end)

  it("cannot hide behind a metatable", function()
    local w <close> = world.new()
    local entity = 'setmetatable({ container = "Orders", key = { "A" } }, { __index = { policy = "swich" } })'
    w:write("rules.lua", ("return { entities = { Item = %s } }"):format(entity))
    assert.matches("entity Item: .*metatable", w:expect(1, "audit", "rules.lua", "--file", export(w, line("a"))).err)
  end)
end)

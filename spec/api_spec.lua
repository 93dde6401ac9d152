local cosmid = require("cosmid")
local world = require("spec.support.world")

local line = world.line

-- Runs a script whose first line opens the container `orders`.
local function run(w, code, source, options)
  local opening = 'local orders = cosmid.database("shop", { %s }):container("Orders")\n'
  w:write("s.lua", opening:format(options or "") .. source)
  return w:expect(code, "run", "s.lua")
end

local function refuses(w, source, message, options)
  local err = run(w, 1, source, options).err
  assert.matches("^cosmid: s%.lua:2: [^\n]*\n$", err)
  assert.matches(message, err, 1, true)
end

local function numbered(count)
  local documents = {}
  for i = 1, count do
    documents[i] = line("s" .. i, { tenant = "t" .. i % 7, extra = '"N":' .. i })
  end
  return documents
end

describe("cosmid run", function()
  it("passes arguments, finds modules beside the script, and exits with what it returns", function()
    local w <close> = world.new()
    assert(os.execute(("mkdir '%s'"):format(w:path("tools"))))
    w:write("tools/seven.lua", "return 7")
    w:write(
      "tools/s.lua",
      '\xEF\xBB\xBF#!/usr/bin/env -S cosmid run\r\nprint(arg[0], ...)\r\nreturn (require("seven"))'
    )
    assert.equal("tools/s.lua\t--help\ta b\n", w:expect(7, "run", "tools/s.lua", "--help", "a b").out)
  end)

  for _, case in ipairs({
    { "local t\nprint(t.x)", "s.lua:2: attempt to index a nil value (local 't')" },
    { "\nx = = 1", "s.lua:2: unexpected symbol near '='" },
    { '\nerror("bare\\27", 0)', "s.lua:2: bare\\u001b" },
    { "\nerror({ code = 5 })", 's.lua:2: {"code":5}' },
    { "\nerror()", "s.lua:2: nil" },
    { '\ncosmid.parse("{")', "s.lua:2: not a JSON object or array: " },
    { '\ncosmid.export("absent.json")', "s.lua:2: absent.json: No such file or directory" },
    { '\ncosmid.database("shop")', "s.lua:2: COSMOS_CONNECTION_STRING is not set" },
    { '\ncosmid.database("shop", { maxru = 1 })', 's.lua:2: database: options: unknown field "maxru"; did you mean' },
    { '\nrequire("absent")', "s.lua:2: module 'absent' not found" },
    { "cosmid.each({ 1 }, 2, function()\n  cosmid.text(print)\nend)", "s.lua:2: JSON cannot hold a function" },
    { "\xFF\xFEx\0", "s.lua is saved as UTF-16" },
    { "return 256", "s.lua returned 256" },
  }) do
    it("fails with the one message " .. case[2], function()
      local w <close> = world.new()
      local err = w:expect(1, "run", w:write("s.lua", case[1])).err
      assert.matches("^[^\n]*\n$", err)
      assert.equal("cosmid: " .. case[2], err:sub(1, #case[2] + 8))
      assert.not_matches("\\u000a", err)
    end)
  end
end)

describe("the Lua API", function()
  it("builds and judges ids", function()
    assert.equal("7|a^2Fb^|", cosmid.id("ef10", 7, "a/b|"))
    assert.equal("7|a/b^|", cosmid.id("ef11", 7, "a/b|"))
    assert.same({ "slash", "gateway" }, { cosmid.id_problem("a/b", "direct"), cosmid.id_problem("a#") })
    assert.is_nil(cosmid.id_problem("a#", "direct"))
    for _, arguments in ipairs({ { "ef12", "a" }, { "ef10" }, { "ef10", 1.5 }, { "ef10", "a", true } }) do
      assert.is_false((pcall(cosmid.id, table.unpack(arguments))))
    end
  end)

  it("shows documents as JSON that is safe for a terminal", function()
    local long = ("x"):rep(70)
    local doc = cosmid.parse('{"\\u001b":"\\u001b[2J\u{9B}\u{202E}","n":[4.50,{}],"long":"' .. long .. '"}')
    doc.n[3] = cosmid.null
    local shown = '{\n  "\\u001b": "\\u001b[2J\\u009b\\u202e",\n  "n": [4.50, {}, null],\n  "long": "%s"\n}'
    assert.equal(shown:format(long), cosmid.pretty(doc))
    assert.same({}, cosmid.diff(doc, cosmid.parse(cosmid.pretty(doc))))
    local loop = { "\xFF" }
    loop[2] = loop
    assert.equal('["\\xFF", (cycle)]', cosmid.pretty(loop))
  end)

  it("reads an export, and names the line of a fault", function()
    local w <close> = world.new()
    w:write("in.json", '\xEF\xBB\xBF[{"a":1.0},\r\n{"a":2}]')
    local next_document = cosmid.export(w:path("in.json"))
    assert.equal('[{"a":1.0},{"a":2}]', cosmid.text(cosmid.list(next_document)))
    assert.is_nil(next_document())
    w:write("bad.json", '{"a":1}\n{"a":}')
    assert.matches("line 2", tostring(select(2, pcall(cosmid.list, cosmid.export(w:path("bad.json"))))))
  end)

  it("classifies a document with its edits, and leaves it as it was", function()
    local w <close> = world.new()
    w:write("rules.lua", world.rules_with("transform = function(doc) doc.Unit = params.unit end"))
    local doc = cosmid.parse(line("a#"))
    doc.Mine = 1
    local found = cosmid.rules(w:path("rules.lua"), { params = { unit = "kg" } }):classify(doc)
    assert.same(
      { "rewrite", "OrderLine", "o-1|a^23", "o-1|a#" },
      { found.status, found.entity, found.id, found.new_id }
    )
    assert.equal(line("a#", { id = "o-1|a#", extra = '"Mine":1,"Unit":"kg"' }), tostring(found.document))
    assert.equal(line("a#", { extra = '"Mine":1' }), tostring(doc))
  end)

  it("audits as the command does, and gives findings that can be read", function()
    local w <close> = world.live({ line("a/b"), line("c#"), line("d") })
    local source = [[
      local skus = {}
      local summary, code = cosmid.audit("rules.lua", { database = "shop", full = true }, function(finding)
        skus[finding.status] = orders:read(finding.partition_key, finding.id).Sku
      end)
      print(cosmid.text({ summary.counts, skus }))
      return code]]
    local counts, skus = table.unpack(cosmid.to_table(cosmid.parse(run(w, 3, source).out)))
    assert.same(w:summary(3, "audit", "rules.lua", "--database", "shop", "--full").counts, counts)
    assert.same({ blocked = "a/b", rewrite = "c#" }, skus)
  end)

  it("runs tasks side by side up to the limit, and lets those under way end after an error", function()
    local running, most, ended = 0, 0, {}
    local function work(item)
      assert(item ~= 5, "five")
      running = running + 1
      most = math.max(most, running)
      cosmid.sleep(0.001)
      running, ended[item] = running - 1, true
    end
    local ok, problem = pcall(cosmid.each, { 1, 2, 3, 4, 5, 6, 7, 8, 9 }, 3, work)
    assert.same({ false, 3, 0, true }, { ok, most, running, ended[4] })
    assert.matches("five$", tostring(problem))
    assert.is_nil(ended[9])

    local count = 10
    local function failing()
      count = count + 1
      return count < 13 and count or error("source")
    end
    assert.matches("source$", tostring(select(2, pcall(cosmid.each, failing, 8, work))))
    assert.is_true(ended[11] and ended[12])
  end)
end)

describe("a script's query", function()
  it("goes through every range and page, for documents, projections and values", function()
    local w <close> = world.live(numbered(40), { ranges = 3 }, { page_size = 4, empty_pages = 0.3, seed = 1 })
    local source = [[
      local function sum(results, name)
        local total = 0
        for result in results do total = total + (name and result[name] or result) end
        return total
      end
      print(sum(orders:query(), "N"), sum(orders:query("select * from c where c.N > @n", { n = 38 }), "N"))
      print(sum(orders:query("SELECT c.N FROM c"), "N"), sum(orders:query("SELECT VALUE c.N FROM c")))
      print(sum(orders:query("SELECT VALUE c.N FROM c", nil, { partition_key = "t0" })))
      print(cosmid.text(cosmid.list(orders:query("SELECT VALUE COUNT(1) FROM c"))))
      print(#cosmid.list(orders:query("SELECT TOP 5 * FROM c")), #cosmid.list(orders:query(), 6))]]
    assert.equal("820\t79\n820\t820\n105\n[40]\n5\t6\n", run(w, 0, source).out)
  end)

  it("refuses options in the place of parameters, and each refuses a table that is no list", function()
    local w <close> = world.live({ line("a") })
    refuses(w, 'orders:query("SELECT * FROM c", { partition_key = "t1" })', "no parameter @partition_key")
    refuses(w, "cosmid.each({ a = 1 }, 2, print)", "named members")
    assert.matches("^failed: query", run(w, 0, 'print("failed: " .. select(2, pcall(orders.query, orders, 1)))').out)
  end)

  it("yields false, null and exact fractions", function()
    local w <close> = world.live({
      line("a", { extra = '"V":false' }),
      line("b", { extra = '"V":null' }),
      line("c", { extra = '"V":4.50' }),
    })
    local source = 'print(cosmid.text(cosmid.list(orders:query("SELECT VALUE c.V FROM c"))))'
    assert.equal("[false,null,4.50]\n", run(w, 0, source).out)
  end)

  it("gives a huge integer exactly or not at all", function()
    local w <close> = world.live({ line("a", { extra = '"Big":18446744073709551615' }) })
    local readings = { 'query("SELECT * FROM c")()', 'query("SELECT VALUE c FROM c")()', 'read("t1", "o-1|a")' }
    for _, reading in ipairs(readings) do
      assert.equal("18446744073709551615\n", run(w, 0, ("print(orders:%s.Big)"):format(reading)).out)
    end
    refuses(w, 'orders:query("SELECT c.Big, c._rid, c._self FROM c")()', "may have rounded")
    refuses(w, 'orders:query("SELECT VALUE c.Big FROM c")()', "may have rounded")
  end)

  it("is refused if its results would need merging", function()
    local w <close> = world.live(numbered(20), { ranges = 2 })
    refuses(w, 'orders:query("SELECT * FROM c order\\n by c.N")', "answers ORDER BY in parts")
    refuses(w, 'orders:query("SELECT VALUE Max(c.N) FROM c", nil, { partition_key = "t1" })', "answers MAX in parts")
    refuses(w, 'orders:query("SELECT COUNT(1) AS n FROM c")', "answers COUNT in parts")
    refuses(w, 'orders:query("SELECT nonsense")()', "HTTP 400")
    local source = [[
      print(#cosmid.list(orders:query("SELECT c.MaxOffset FROM c WHERE c.Sku != 'it\\'s ORDER BY'")))
      print(#cosmid.list(orders:query("SELECT VALUE COUNT(1) FROM c", nil, { unmerged = true })))]]
    assert.equal("20\n2\n", run(w, 0, source).out)
  end)
end)

describe("a script's read", function()
  it("finds any id, and keeps it out of the URL", function()
    local documents = { line("x", { id = "odd/#?'\"" }), line("y", { id = "" }) }
    local w <close> = world.live(documents, {}, { log_requests = true })
    local source = [[print(orders:read("t1", "odd/#?'\"").Sku, orders:read({ "t1" }, "").Sku, orders:read("t2", ""))]]
    assert.equal("x\ty\tnil\n", run(w, 0, source).out)
    for _, request in ipairs(w.sim:requests()) do
      assert.not_matches("odd", request.target)
    end
  end)

  it("takes hierarchical keys, with null and missing levels", function()
    local documents = { '{"id":"a","T":"é","A":{"Z":1}}', '{"id":"a","T":false,"A":{"Z":null}}', '{"id":"a","T":"m"}' }
    local w <close> = world.live(documents, { partition_key = { "/T", "/A/Z" } })
    local source = [[
      for _, key in ipairs({ { "é", 1.0 }, { false, cosmid.null }, { "m", {} } }) do
        io.write(tostring(orders:partition_key(orders:read(key, "a"))))
      end]]
    assert.equal('["é",1][false,null]["m",{}]', run(w, 0, source).out)
    refuses(w, 'orders:read("é", "a")', "needs a partition key value for: T, A.Z")
  end)

  for _, indexing in ipairs({ "consistent", "lazy", "none" }) do
    it("sees the script's own write through a stale replica, with indexing " .. indexing, function()
      local w <close> = world.live({ line("a") }, { indexing = indexing }, { stale_replica = true })
      local source = 'orders:batch({ { create = { id = "n", TenantId = "t1" } } }); print(orders:read("t1", "n").id)'
      assert.equal("n\n", run(w, 0, source).out)
    end)
  end
end)

describe("a script's batch", function()
  local READ = 'local doc = orders:read("t1", "o-1|a"); '
  local MOVE = READ .. 'doc.id = "moved"; orders:batch({ { delete = doc }, { create = doc } })'

  it("moves and replaces documents without loss", function()
    local extra = '"Big":18446744073709551615,"Price":4.50,"None":[]'
    local w <close> = world.live({ line("a", { extra = extra }) })
    run(w, 0, MOVE .. '; doc = orders:read("t1", "moved"); doc.Sku = "b"; orders:batch({ { replace = doc } })')
    assert.same({ line("b", { id = "moved", extra = extra }) }, w:documents())
  end)

  it("raises when one operation fails, with its status, and writes nothing", function()
    local w <close> = world.live({ line("a"), line("b", { id = "moved" }) })
    local before = w:documents()
    refuses(w, MOVE, "operation 2 failed with 409")
    w.sim:fault({ kind = "batch", contains = '"Replace"', nth = 1, put = line("a") })
    local source = READ
      .. "local ok, e = pcall(orders.batch, orders, { { replace = doc } }); print(ok, e.status, e.operation)"
    assert.equal("false\t412\t1\n", run(w, 0, source).out)
    assert.same(before, w:documents())
  end)

  it("says so when its reply is lost, and is not sent twice", function()
    local w <close> = world.live({ line("a") })
    w.sim:fault({ kind = "batch", contains = '"moved"', drop = true, after_commit = true })
    refuses(w, MOVE, "no clear answer came")
    assert.same({ 1 }, w.sim:stats().fired)
  end)

  it("refuses what could lose or strand a document", function()
    local w <close> = world.live({ line("a"), line("s", { id = "x/y" }) })
    for operations, message in pairs({
      ['{ create = { id = "a/b", TenantId = "t1" } }'] = "could not be read back",
      ['{ create = { id = "", TenantId = "t1" } }'] = "it is empty",
      ['{ create = { id = ("x"):rep(1024), TenantId = "t1" } }'] = "over 1,023 bytes",
      ['{ create = { id = "a#", TenantId = "t1" } }'] = 'connection_mode = "direct"',
      ['{ create = { id = 1, TenantId = "t1" } }'] = "needs an id",
      ['{ create = { id = "n", TenantId = { 1 } } }'] = "no partition key value",
      ['{ delete = doc }, { create = { id = "n", TenantId = "t2" } }'] = "A batch covers one",
      ['{ delete = { id = "o-1|a", TenantId = "t1" } }'] = "has no _etag",
      ['{ delete = orders:read("t1", "x/y") }'] = "stranded",
      ['{ delete = orders:read("t1", "absent") }'] = "give one of",
      ["{ replace = { id = doc.id, TenantId = doc.TenantId, _etag = doc._etag } }"] = "Give a whole one",
      ["{ create = doc, delete = doc }"] = "give one of",
      ["{ upsert = doc }"] = 'unknown field "upsert"',
      [""] = "it has no operation",
    }) do
      refuses(w, READ .. ("orders:batch({ %s })"):format(operations), message)
    end
    refuses(w, READ .. 'doc.TenantId = "t2"; orders:batch({ { replace = doc } })', "cannot change the id or the")
    assert.equal(0, w.sim:stats().writes)
    run(w, 0, 'orders:batch({ { create = { id = "a#", TenantId = "t1" } } })', 'connection_mode = "direct"')
    assert.equal(3, #w:documents())
  end)

  it("refuses a server that is not atomic, and a multi-write account with writers", function()
    local emulator <close> = world.live({ line("a") }, {}, { half_batches = true })
    refuses(emulator, MOVE, "not atomic")
    assert.same({ line("a") }, emulator:documents())
    local w <close> = world.live({ line("a") }, {}, { multi_write = true })
    refuses(w, MOVE, "writers_stopped = true")
    run(w, 0, MOVE, "writers_stopped = true")
    assert.same({ line("a", { id = "moved" }) }, w:documents())
  end)

  it("runs side by side with others, through throttling", function()
    local w <close> = world.live(numbered(30), { ranges = 2 }, { latency_ms = 5, seed = 2 })
    w.sim:fault({ kind = "batch", status = 429, retry_after_ms = 1, nth = 12, times = 3 })
    run(w, 0, "cosmid.each(cosmid.list(orders:query()), 6, function(doc) orders:batch({ { delete = doc } }) end)")
    assert.same({}, w:documents())
    assert.is_true(w.sim:stats().max_concurrency > 1 and w.sim:stats().max_concurrency <= 6)
  end)
end)

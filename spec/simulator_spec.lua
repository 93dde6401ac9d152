local cjson = require("cjson")
local hmac = require("openssl.hmac")
local uv = require("luv")
local base64 = require("spec.simulator.base64")
local gateway = require("spec.support.gateway")

local DOCS = "/dbs/shop/colls/Orders/docs"
local KEY, RANGE = "x-ms-documentdb-partitionkey", "x-ms-documentdb-partitionkeyrangeid"

local sim

local function escape(text)
  return (text:gsub("[^%w.]", function(character)
    return ("%%%02X"):format(character:byte())
  end))
end

-- `options` may hold body, headers, key, link, time and endpoint.
local function send(method, target, options)
  options = options or {}
  local parent, last = target:match("^/(.-)/?([^/]*)/?$")
  local is_list = select(2, target:gsub("/[^/]", "")) % 2 == 1
  local kind, link = is_list and last or parent:match("[^/]*$"), is_list and parent or target:sub(2)
  local date = os.date("!%a, %d %b %Y %H:%M:%S GMT", options.time or sim:now())
  local text = ("%s\n%s\n%s\n%s\n\n"):format(method:lower(), kind, options.link or link, date:lower())
  local signature = base64.encode(hmac.new(base64.decode(options.key or sim.key), "sha256"):final(text))
  local headers = { ["x-ms-date"] = date, ["x-ms-version"] = "2020-07-15" }
  headers.authorization = escape("type=master&ver=1.0&sig=" .. signature)
  for name, value in pairs(options.headers or {}) do
    headers[name] = value or nil
  end
  return gateway.request(options.endpoint or sim.endpoint, method, target, headers, options.body)
end

local function outcome(response)
  local substatus = response.headers["x-ms-substatus"]
  return response.status .. (substatus and "/" .. substatus or "")
end

local function with_key(headers)
  headers = headers or {}
  headers[KEY] = headers[KEY] == nil and '["t"]' or headers[KEY]
  return headers
end

local function order(id, extra)
  return ('{"id":%s,"T":"t"%s}'):format(cjson.encode(id), extra and "," .. extra or "")
end

local function create(body, headers)
  return send("POST", DOCS, { body = body, headers = with_key(headers) })
end

local function point(method, id, headers, body)
  local link = DOCS:sub(2) .. "/" .. id
  return send(method, DOCS .. "/" .. escape(id), { link = link, headers = with_key(headers), body = body })
end

local function creating(body)
  return '{"operationType":"Create","resourceBody":' .. body .. "}"
end

local function deleting(id, etag)
  return cjson.encode({ operationType = "Delete", id = id, ifMatch = etag })
end

local function batch(operations, headers)
  headers = headers or {}
  headers["x-ms-cosmos-is-batch-request"], headers["x-ms-cosmos-batch-atomic"] = "True", "True"
  return create("[" .. table.concat(operations, ",") .. "]", headers)
end

local function statuses(response)
  local list = { outcome(response) }
  for i, entry in ipairs(cjson.decode(response.body)) do
    list[i + 1] = ("%d"):format(entry.statusCode)
  end
  return table.concat(list, " ")
end

local function query(text, headers, parameters)
  headers = headers or {}
  headers["content-type"], headers["x-ms-documentdb-query-enablecrosspartition"] = "application/query+json", "true"
  return send("POST", DOCS, { body = cjson.encode({ query = text, parameters = parameters }), headers = headers })
end

-- Every result from the page that `headers` names to the last.
local function results(text, headers, parameters)
  local all = {}
  headers = headers or {}
  repeat
    local response = query(text, headers, parameters)
    assert.equal(200, response.status, response.body)
    local page = cjson.decode(response.body).Documents
    table.move(page, 1, #page, #all + 1, all)
    headers["x-ms-continuation"] = response.headers["x-ms-continuation"]
  until not headers["x-ms-continuation"]
  return all
end

local function container(options)
  options.partition_key = options.partition_key or { "/T" }
  return sim:container("shop", "Orders", options)
end

local function load(...)
  sim:load("shop", "Orders", { ... })
end

local function stored()
  return sim:documents("shop", "Orders", { bare = true })
end

local function load_spread(count)
  local texts, ids = {}, {}
  for i = 1, count do
    ids[i] = ("d%03d"):format(i)
    texts[i] = ('{"id":"%s","T":"t%d"}'):format(ids[i], i)
  end
  sim:load("shop", "Orders", texts)
  return ids
end

local function sorted(...)
  local all = {}
  for _, list in ipairs({ ... }) do
    table.move(list, 1, #list, #all + 1, all)
  end
  table.sort(all)
  return all
end

local IDS = "SELECT VALUE c.id FROM c"

describe("the gateway simulator", function()
  before_each(function()
    sim = gateway.start()
    container({})
  end)

  after_each(function()
    sim:stop()
  end)

  describe("access", function()
    it("accepts a signature made by the official SDK, and only for its own request", function()
      sim:configure({
        key = "cGVlcnMtaGVscGVyLW1hZGUtdXAtdGVzdC1rZXktbm90LWEtc2VjcmV0LTAxMjM0NTY3ODlhYmNkZWZnaGlqaw==",
        clock_offset = 1798907906 - os.time(),
      })
      local headers = {
        ["x-ms-date"] = "Sat, 02 Jan 2027 16:38:26 GMT",
        ["x-ms-version"] = "2020-07-15",
        authorization = "type%3Dmaster%26ver%3D1.0%26sig%3DDHW%2BuLBiYmH%2Fgt9wPn%2BOGioAnm80tABXdcn9oB5cNhA%3D",
      }
      assert.equal(200, gateway.request(sim.endpoint, "GET", "/", headers).status)
      assert.equal(401, gateway.request(sim.endpoint, "GET", "/dbs", headers).status)
    end)

    it("refuses wrong keys, skewed clocks, and writes with the read-only key", function()
      assert.equal(401, send("GET", "/", { key = "AAAA" }).status)
      assert.matches("current server time", send("GET", "/", { time = os.time() - 1000 }).body)
      assert.equal(403, send("GET", "/", { time = os.time() + 420 }).status)
      assert.equal(200, send("GET", DOCS, { key = sim.read_only_key }).status)
      assert.equal(401, send("POST", DOCS, { key = sim.read_only_key, body = order("a"), headers = with_key() }).status)
      sim:configure({ keys_disabled = true })
      assert.equal("401/5202", outcome(send("GET", "/")))
    end)

    it("gives each token the rights of its role", function()
      local old = { role = "contributor", expires = 1 }
      sim:configure({ tokens = { r = { role = "reader" }, w = { role = "contributor" }, n = {}, old = old } })
      local function as(token, method, target)
        local headers = with_key({ authorization = "type=aad&ver=1.0&sig=" .. token })
        return outcome(send(method, target, { headers = headers, body = method == "POST" and order("a") or nil }))
      end
      assert.same({ "200", "403/5302", "201" }, { as("r", "GET", DOCS), as("r", "POST", DOCS), as("w", "POST", DOCS) })
      assert.same({ "403/5301", "403/5300" }, { as("n", "GET", "/"), as("w", "GET", "/offers") })
      assert.same({ "401/5006", "401" }, { as("old", "GET", "/"), as("unknown", "GET", "/") })
    end)

    it("moves writes to a new region", function()
      local endpoint = sim:change_write_region()
      assert.equal("403/3", outcome(create(order("a"))))
      assert.equal(endpoint, cjson.decode(send("GET", "/").body).writableLocations[1].databaseAccountEndpoint)
      assert.equal(201, send("POST", DOCS, { endpoint = endpoint, body = order("a"), headers = with_key() }).status)
    end)
  end)

  describe("metadata", function()
    it("creates, lists and deletes containers, with a new _rid each time", function()
      local body = '{"id":"New","partitionKey":{"paths":["/a"]}}'
      local first = cjson.decode(send("POST", "/dbs/shop/colls", { body = body }).body)
      assert.equal(409, send("POST", "/dbs/shop/colls", { body = body }).status)
      assert.equal(2, cjson.decode(send("GET", "/dbs/shop/colls").body)._count)
      assert.equal(204, send("DELETE", "/dbs/shop/colls/New").status)
      assert.equal(404, send("GET", "/dbs/shop/colls/New").status)
      assert.not_equal(first._rid, cjson.decode(send("POST", "/dbs/shop/colls", { body = body }).body)._rid)
    end)

    it("lists offers, except on a serverless account", function()
      local created = container({ throughput = 4000, autoscale = true })
      local offer = cjson.decode(send("GET", "/offers").body).Offers[1]
      assert.same({ created._rid, 4000 }, { offer.offerResourceId, offer.content.offerAutopilotSettings.maxThroughput })
      sim:configure({ serverless = true })
      assert.equal(400, send("GET", "/offers").status)
    end)

    it("pages ranges, and can show old ones after a split", function()
      local function ranges(headers)
        local response = send("GET", "/dbs/shop/colls/Orders/pkranges", { headers = headers })
        return response.status == 200 and cjson.decode(response.body).PartitionKeyRanges, response
      end
      sim:configure({ metadata_page_size = 1, stale_range_reads = 1 })
      sim:split("shop", "Orders")
      assert.equal("0", ranges()[1].id)
      local first, response = ranges()
      local second, last = ranges({ ["x-ms-continuation"] = response.headers["x-ms-continuation"] })
      assert.same({ "", first[1].maxExclusive }, { first[1].minInclusive, second[1].minInclusive })
      assert.same({ "FF", { "0" } }, { second[1].maxExclusive, second[1].parents })
      assert.equal(
        304,
        select(2, ranges({ ["a-im"] = "Incremental feed", ["if-none-match"] = last.headers.etag })).status
      )
    end)
  end)

  describe("documents", function()
    it("keeps their text, apart from top-level system properties", function()
      local rest = '"id" : "a", "T":"t","n":[4.50,{},[],9007199254740993],"in":{"_ts":1},"s":"\\u00e9\\/"'
      assert.equal(201, create('{ "_etag":"x", ' .. rest .. ', "_ts":5 }').status)
      assert.same({ "{ " .. rest .. " }" }, stored())
    end)

    it("rounds integers from 2^63 in queries only", function()
      load(order("a", '"n":[9223372036854775807,18446744073709551615,"18446744073709551615"]'))
      assert.matches("807,18446744073709551615,", point("GET", "a").body, 1, true)
      assert.matches('807,1.8446744073709552e+19,"18446744073709551615"', query("SELECT * FROM c").body, 1, true)
    end)

    it("refuses bad JSON, bad ids and large documents", function()
      local deep = ("["):rep(200) .. ("]"):rep(200)
      for _, value in ipairs({ "01", "1.", "1e400", "NaN", '"\255"', '"\xC0\x80"', '"\n"', "[1,]", deep }) do
        assert.equal(400, create(order("a", '"v":' .. value)).status, value)
      end
      assert.same({ 400, 400 }, { create('{"T":"t"}').status, create(order(("é"):rep(512))).status })
      assert.equal(413, create(order("a", '"s":"' .. ("x"):rep(2097152) .. '"')).status)
      assert.equal(201, create(order(("x"):rep(1023), '"s":"' .. ("x"):rep(2090000) .. '"')).status)
    end)

    it("stores ids that only a _rid reaches, and renames by replace", function()
      for id, status in pairs({ ["a#b"] = 401, ["a/b"] = 401, ["a "] = 401, ["a\t"] = 400, ["a?b|é"] = 200 }) do
        assert.same({ 201, status }, { create(order(id)).status, point("GET", id).status }, id)
      end
      local old = cjson.decode(create(order("x/y")).body)
      local function rename(id, etag)
        local options = { link = old._rid:lower(), body = order(id), headers = with_key({ ["if-match"] = etag }) }
        return send("PUT", "/" .. old._self, options).status
      end
      assert.same({ 409, 412, 200 }, { rename("a#b", old._etag), rename("new", '"stale"'), rename("new", old._etag) })
      assert.equal(old._rid, results("SELECT * FROM c WHERE c.id = 'new'")[1]._rid)
      assert.same({ 204, 404 }, { point("DELETE", "new").status, point("GET", "new").status })
    end)

    it("needs a partition key header that agrees with the body", function()
      container({ partition_key = { "/a/b", '/"c/d"' } })
      local function put(members, header)
        return outcome(create('{"id":"x",' .. members .. "}", { [KEY] = header }))
      end
      assert.equal("201", put('"a":{"b":"é😀"},"c/d":1.0', '["\\u00e9\\ud83d\\ude00",1]'))
      assert.equal("400", put('"a":{"b":"é"},"c/d":1', '["é",1]'))
      assert.same({ "201", "201" }, { put('"c/d":true', "[{},true]"), put('"a":{"b":null},"c/d":true', "[null,true]") })
      for _, header in ipairs({ "[null,false]", "[{}]", false }) do
        assert.equal("400/1001", put('"c/d":false', header))
      end
      container({ partition_key = { "/_partitionKey" }, system_key = true })
      assert.equal("201", put('"z":1', "[]"))
    end)

    it("expires them on its own clock", function()
      container({ default_ttl = 1000 })
      load(
        order("default"),
        order("never", '"ttl":-1'),
        order("long", '"ttl":9000'),
        order("old", '"ttl":9000,"_ts":1')
      )
      assert.same({ 400, 400 }, { create(order("a", '"ttl":0')).status, create(order("a", '"ttl":null')).status })
      sim:configure({ clock_offset = 2000 })
      assert.same({ "never", "long" }, results(IDS))
      assert.equal(201, create(order("default")).status)
    end)
  end)

  describe("batches", function()
    it("commit in order, which lets delete then create pass a unique key", function()
      container({ unique_keys = { "/email" } })
      local etag, new = create(order("old", '"email":"e"')).headers.etag, order("new#", '"email":"e"')
      assert.equal("207 409 424", statuses(batch({ creating(new), deleting("old", etag) })))
      local response = batch({ deleting("old", etag), creating(new) }, { prefer = "return=minimal" })
      assert.equal("200 204 201", statuses(response))
      assert.not_matches("resourceBody", response.body)
      assert.same({ new }, stored())
    end)

    it("change nothing when they fail, but are charged and give a session token", function()
      load(order("a"), order("a/b"))
      local response = batch({ deleting("a"), creating(order("b")), deleting("b", '"stale"'), deleting("gone") })
      assert.equal("207 424 424 412 424", statuses(response))
      assert.is_true(tonumber(response.headers["x-ms-request-charge"]) > 11)
      assert.matches("^0:%-1#%d+$", response.headers["x-ms-session-token"])
      assert.equal("207 424 400", statuses(batch({ deleting("a"), deleting("a/b") })))
      assert.equal("207/1001 400", statuses(batch({ creating('{"id":"c","T":"other"}') })))
      sim:configure({ failing_documents = { { id = "b", status = 403, substatus = 1014 } } })
      assert.equal("207/1014 424 403", statuses(batch({ deleting("a"), creating(order("b")) })))
      assert.same({ order("a"), order("a/b") }, stored())
    end)

    it("have limits", function()
      local operations = {}
      for i = 1, 101 do
        operations[i] = creating(order("d" .. i))
      end
      assert.same({ 400, 400 }, { batch({}).status, batch(operations).status })
      assert.equal(200, batch({ table.unpack(operations, 2) }).status)
      local big = '"s":"' .. ("x"):rep(1200000) .. '"'
      assert.equal(413, batch({ creating(order("a", big)), creating(order("b", big)) }).status)
    end)

    it("can imitate broken emulators", function()
      sim:configure({ half_batches = true, unaddressable_in_batch = true })
      assert.equal("207 424 404", statuses(batch({ creating(order("a#")), deleting("a#") })))
      assert.same({ order("a#") }, stored())
      sim:configure({ ignore_etags = true, unaddressable_in_batch = false })
      assert.equal("200 204", statuses(batch({ deleting("a#", '"stale"') })))
    end)
  end)

  describe("queries", function()
    it("filter with three-valued logic", function()
      load(order("a^2F", '"n":1,"o":{"$t":"x"}'), order("b", '"n":"1","l":[2]'), order("c", '"n":null'), order("d"))
      local parameters = { { name = "@ids", value = { "d", "b", "z" } }, { name = "@n", value = 1 } }
      for condition, ids in pairs({
        ["c.n = @n"] = { "a^2F" },
        ["c.n != 2 OR c.n = @unbound"] = { "a^2F" },
        ["NOT (c.n < 1)"] = { "a^2F" },
        ["c.o['$t'] = \"x\" AND CONTAINS(c.id, '^2F')"] = { "a^2F" },
        ["ARRAY_CONTAINS(@ids, c.id)"] = { "b", "d" },
        ["c.id IN ('c', 'b', 'b') AND IS_STRING(c.n)"] = { "b" },
        ["c.id = 'd' OR IS_NULL(c.n) OR ARRAY_CONTAINS(c.l, 2)"] = { "b", "c", "d" },
        ["NOT IS_DEFINED(c.n) AND STARTSWITH(c.id, 'd') AND c._ts > 0"] = { "d" },
      }) do
        assert.same(ids, results(IDS .. " WHERE " .. condition, nil, parameters), condition)
      end
      assert.same({ { id = "a^2F", t = "x" } }, results("SELECT TOP 1 r.id, r.o['$t'] AS t, r.z FROM r", with_key()))
    end)

    it("refuse what the gateway or the simulator cannot serve", function()
      for _, tail in ipairs({ ";", " ORDER BY c.id", " WHERE d.id = 1", " WHERE LOWER(c.id)", " WHERE c.value" }) do
        assert.equal("400", outcome(query(IDS .. tail)), tail)
      end
      assert.equal("400", outcome(query(IDS, { ["x-ms-continuation"] = "junk" })))
      assert.equal("400/1004", outcome(query("SELECT VALUE COUNT(1) FROM c")))
      assert.same({ 0 }, results("SELECT VALUE COUNT(1) FROM c", { [RANGE] = "0" }))
    end)

    it("return every document once through short and empty pages", function()
      container({ ranges = 4 })
      local ids = load_spread(100)
      sim:configure({ page_size = 7, short_pages = 0.5, empty_pages = 0.3 })
      assert.same(ids, sorted(results(IDS)))
      assert.is_true(sim:stats().kinds.query > 20)
    end)

    it("end a page at 4 MB", function()
      local big = '"s":"' .. ("x"):rep(1500000) .. '"'
      load(order("a", big), order("b", big), order("c", big))
      assert.equal("2", send("GET", DOCS).headers["x-ms-item-count"])
    end)

    it("go on from a parent's token after a split and a merge", function()
      local ids = load_spread(60)
      local response = query(IDS, { [RANGE] = "0", ["x-ms-max-item-count"] = 20 })
      local first, token = cjson.decode(response.body).Documents, response.headers["x-ms-continuation"]
      local children = sim:split("shop", "Orders")
      assert.equal("410/1002", outcome(query(IDS, { [RANGE] = "0" })))
      local left = results(IDS, { [RANGE] = children[1].id, ["x-ms-continuation"] = token })
      local right = results(IDS, {
        [RANGE] = sim:merge("shop", "Orders")[1].id,
        ["x-ms-continuation"] = token,
        ["x-ms-start-epk"] = children[2].min,
        ["x-ms-end-epk"] = children[2].max,
        ["x-ms-read-key-type"] = "EffectivePartitionKeyRange",
      })
      assert.is_true(#left > 0 and #right > 0)
      assert.same(ids, sorted(first, left, right))
    end)

    it("depend on the indexing mode", function()
      local filtered = IDS .. " WHERE c.T = 't'"
      container({ indexing = "lazy" })
      load(order("old", '"_ts":1'), order("new"))
      assert.same({ { "old" }, { "old", "new" } }, { results(filtered), results(IDS) })
      container({ indexing = "none" })
      assert.equal(400, query(filtered).status)
      assert.equal(200, query(filtered, { ["x-ms-documentdb-query-enable-scan"] = "true" }).status)
    end)

    it("see a stale replica unless they carry the session token", function()
      load(order("old"))
      sim:configure({ stale_replica = { not_available = 1 } })
      local token = batch({ deleting("old"), creating(order("new")) }).headers["x-ms-session-token"]
      assert.same({ "old" }, results(IDS))
      assert.same({ 200, 404 }, { point("GET", "old").status, point("GET", "new").status })
      assert.equal("404/1002", outcome(query(IDS, { ["x-ms-session-token"] = token })))
      assert.same({ "new" }, results(IDS, { ["x-ms-session-token"] = token }))
      assert.equal("207 404", statuses(batch({ deleting("old") })))
    end)
  end)

  describe("faults", function()
    it("throttle a container that has overdrawn its budget", function()
      container({ throughput = 1 })
      assert.equal(201, create(order("a", '"s":"' .. ("x"):rep(1000000) .. '"')).status)
      local response = create(order("b"))
      assert.same({ "429/3200", "0.38" }, { outcome(response), response.headers["x-ms-request-charge"] })
      assert.is_true(tonumber(response.headers["x-ms-retry-after-ms"]) > 0)
      local stats = sim:stats()
      assert.same({ 2, 1, 1 }, { stats.requests, stats.writes, stats.throttled })
    end)

    it("strike before or after the commit", function()
      sim:fault({ kind = "create", nth = 1, drop = true })
      sim:fault({ contains = '"b"', drop = true, after_commit = true })
      sim:fault({ kind = "write", times = 1, status = 408, after_commit = true })
      sim:fault({ database = "other", status = 503 })
      assert.is_nil(create(order("a")))
      assert.is_nil(create(order("b")))
      assert.same({ 408, 201 }, { create(order("c")).status, create(order("d")).status })
      assert.same({ order("b"), order("c"), order("d") }, stored())
      assert.same({ 1, 1, 1, 0 }, sim:stats().fired)
    end)

    it("let another writer in first", function()
      local etag = create(order("a")).headers.etag
      sim:fault({ kind = "batch", nth = 1, put = order("a", '"n":2') })
      sim:fault({ kind = "batch", nth = 2, delete = { partition_key = { "t" }, id = "a" } })
      assert.equal("207 412", statuses(batch({ deleting("a", etag) })))
      assert.equal("207 404", statuses(batch({ deleting("a", etag) })))
    end)

    it("hold a reply until it is released", function()
      sim:fault({ hold = true })
      local socket, answer = uv.new_tcp(), nil
      socket:connect("127.0.0.1", tonumber(sim.endpoint:match(":(%d+)")), function()
        socket:write("GET / HTTP/1.1\r\n\r\n")
        socket:read_start(function(_, data)
          answer = data
          socket:close()
        end)
      end)
      repeat
        local held = sim:stats().held
      until held == 1
      assert.is_nil(answer)
      sim:release()
      while not answer do
        uv.run("once")
      end
      assert.matches("^HTTP/1.1 401", answer)
    end)

    it("repeat for one seed", function()
      sim:fault({ rate = 0.5, status = 449 })
      local function run()
        local seen = {}
        sim:configure({ seed = 7 })
        for i = 1, 20 do
          seen[i] = send("GET", "/").status
        end
        return table.concat(seen, " ")
      end
      local first = run()
      assert.equal(first, run())
      assert.truthy(first:find("200") and first:find("449"))
    end)

    it("name a misspelt option", function()
      assert.error_matches(function()
        sim:configure({ latency = 1 })
      end, "no option latency")
    end)
  end)

  it("logs requests on demand", function()
    sim:configure({ log_requests = true })
    create(order("a"))
    local entry = sim:requests()[1]
    assert.same({ "POST", DOCS, order("a"), '["t"]' }, { entry.method, entry.target, entry.body, entry.headers[KEY] })
  end)
end)

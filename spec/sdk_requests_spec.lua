-- Holds the client against requests that were recorded from the official JavaScript SDK. Nothing is sent.
local account = require("cosmid.cosmos.account")
local cjson = require("cjson")
local container = require("cosmid.cosmos.container")
local operation = require("cosmid.cosmos.operation")
local feed = require("cosmid.cosmos.feed")
local files = require("cosmid.files")
local json = require("cosmid.native.json")
local master_key = require("cosmid.cosmos.master_key")
local mock = require("spec.support.mock")
local pacer = require("cosmid.cosmos.pacer")
local partition = require("cosmid.partition")
local tasks = require("cosmid.tasks")
local world = require("spec.support.world")

local RECORDED = cjson.decode(files.read("spec/fixtures/sdk-requests.json"))
local CREDENTIAL = master_key.credential(RECORDED.master_key_base64)

local scenarios = {}
for _, scenario in ipairs(RECORDED.scenarios) do
  scenarios[scenario.name] = scenario.requests
  for _, request in ipairs(scenario.requests) do
    request.header = {}
    for _, pair in ipairs(request.headers) do
      request.header[pair[1]:lower()] = pair[2]
    end
  end
end

-- The SDK's transport and tracing, its defaults for queries (which it puts on every request), and options we lack.
local NOT_OURS = [[host connection content-length cache-control user-agent x-ms-useragent
  x-ms-cosmos-correlated-activityid x-ms-cosmos-throughput-bucket]]
local QUERY_DEFAULTS = "x-ms-documentdb-responsecontinuationtokenlimitinkb x-ms-documentdb-query-enablecrosspartition"
-- What we add, each an option of the SDK's that the recording left off.
local ONLY_OURS = "user-agent prefer x-ms-documentdb-query-enable-scan"

local function without(headers, names)
  local copy = {}
  for name, value in pairs(headers) do
    copy[name] = value
  end
  for name in names:gmatch("%S+") do
    copy[name] = nil
  end
  return copy
end

local RANGES = [[{"PartitionKeyRanges":[
  {"id":"0","minInclusive":"","maxExclusive":"7F"},{"id":"1","minInclusive":"7F","maxExclusive":"FF"}]}]]

local function answer(sent)
  local reply =
    { status = 200, headers = "", body = '{"id":"acct","enableMultipleWriteLocations":true,"Documents":[]}' }
  if sent.target:find("pkranges$") then
    reply.body = RANGES
  elseif sent.header["x-ms-documentdb-partitionkeyrangeid"] and not sent.header["x-ms-continuation"] then
    local token = '{"token":"+RID:~made-up#RT:1","range":{"min":"","max":"FF"}}'
    reply.headers = "HTTP/1.1 200 OK\r\nx-ms-continuation: " .. token .. "\r\n"
  end
  return reply
end

-- The requests that `work` makes of an account, the first being the account's own read.
local function capture(work, priority)
  local all = {}
  local _ <close> = mock.replace(tasks, "request", function(request)
    local sent = { method = request.method, target = request.url:match("^%a+://[^/]+(.*)"), body = request.body }
    sent.header = {}
    for _, line in ipairs(request.headers) do
      local name, value = line:match("^(.-): (.*)$")
      sent.header[name] = value
    end
    table.insert(all, sent)
    return answer(sent)
  end)
  local connection_string = "AccountEndpoint=http://127.0.0.1/;AccountKey=" .. RECORDED.master_key_base64
  work(account.connect({ connection_env = world.variable_with(connection_string), priority = priority }))
  return all
end

local function open(owner, name, paths)
  return container.new(owner, "shop", { id = name, partitionKey = { paths = paths } }, pacer.new())
end

local function assert_agree(theirs, ours, unlike)
  assert.same({ theirs.method, theirs.target }, { ours.method, ours.target })
  assert.equal(theirs.body ~= cjson.null and theirs.body or nil, ours.body)
  local method, type, link = theirs.string_to_sign:match("^(.-)\n(.-)\n(.-)\n")
  assert.equal(CREDENTIAL.authorize(method, type, link, ours.header["x-ms-date"]), ours.header.authorization)
  unlike = "authorization x-ms-date " .. (unlike or "")
  if not ours.header["x-ms-documentdb-isquery"] then
    unlike = unlike .. " " .. QUERY_DEFAULTS
  end
  local expected = without(without(theirs.header, NOT_OURS), unlike)
  local found = without(without(ours.header, ONLY_OURS), unlike)
  if ours.target == "/" then -- we learn only from its reply that the account has several write regions
    expected["x-ms-cosmos-allow-tentative-writes"] = nil
  end
  assert.same(expected, found)
end

local function query_of(request)
  local body = cjson.decode(request.body)
  return { text = body.query, parameters = { [body.parameters[1].name] = body.parameters[1].value } }
end

describe("against the SDK's recorded requests, the client", function()
  it("reproduces every signature", function()
    local count = 0
    for name, requests in pairs(scenarios) do
      for _, request in ipairs(requests) do
        if not name:find("^Entra") then
          local type, link = request.string_to_sign:match("^.-\n(.-)\n(.-)\n")
          local ours = CREDENTIAL.authorize(request.method, type, link, request.header["x-ms-date"])
          assert.equal(request.header.authorization, ours, name)
          count = count + 1
        end
      end
    end
    assert.equal(56, count)
  end)

  it("reads accounts and containers alike", function()
    local sent = capture(function(owner)
      owner:request(account.resource({ "dbs", "shop", "colls", "Orders" }))
      owner:request(account.resource({ "dbs", "my shop", "colls", "Aufträge" }))
    end)
    assert_agree(scenarios["account read"][1], sent[1])
    assert_agree(scenarios["container read"][1], sent[2])
    assert_agree(scenarios["container read, space and non-ASCII in names"][1], sent[3])
  end)

  it("queries each range and follows its continuation alike", function()
    local theirs = scenarios["query, forceQueryPlan, two ranges, two pages each"]
    local sent = capture(function(owner)
      local query = query_of(theirs[3])
      query.page_size = 100
      feed.each_page(open(owner, "Orders"), query, function() end)
    end)
    assert.equal(#theirs, #sent) -- their first asks for a query plan, and ours for the account
    for i = 2, #theirs do
      assert_agree(theirs[i], sent[i])
    end
  end)

  it("queries one partition alike, and at low priority", function()
    local theirs = scenarios["query, one partition key"][2]
    local function ask(owner)
      local query = query_of(theirs)
      query.key = '["t1"]'
      feed.pages(open(owner, "Orders"), query)()
    end
    assert_agree(theirs, capture(ask)[2], "x-ms-max-item-count")
    local low = scenarios["query, low priority and token size limit"][2]
    assert_agree(low, capture(ask, "low")[2], "x-ms-max-item-count x-ms-documentdb-partitionkey")
  end)

  it("sends batches alike, with the key that it finds in the document", function()
    local count = 0
    for name, requests in pairs(scenarios) do
      if name:find("^batch") then
        local theirs = requests[#requests]
        local operations = json.parse(theirs.body)
        local doc, delete = json.get(json.get(operations, 1), "resourceBody"), json.get(operations, 2)
        local sent = capture(function(owner)
          local target = name:find("hierarchical") and open(owner, "Hier", { "/TenantId", "/Region", "/Year" })
            or open(owner, "Orders", { "/TenantId" })
          target:batch(partition.key_of(doc, target.partition_key), {
            operation.create(json.text(doc)),
            operation.delete(json.get(delete, "id"), json.get(delete, "ifMatch")),
          })
        end)
        assert_agree(theirs, sent[2])
        count = count + 1
      end
    end
    assert.equal(11, count)
  end)

  it("spells null and absent levels of a key alike", function()
    local theirs = scenarios["create hierarchical, null and absent levels"][2]
    local parts = open(nil, "Hier", { "/TenantId", "/Region", "/Year" }).partition_key
    assert.equal(theirs.header["x-ms-documentdb-partitionkey"], partition.key_of(json.parse(theirs.body), parts))
  end)
end)

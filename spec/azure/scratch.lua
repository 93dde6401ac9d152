-- The suite for a real account, which scripts/test-azure runs. It is no spec, so busted never picks it up.
-- Its documents lean on what the simulator only infers: # and ? in a batch, and a delete and create under a unique key.
package.path = "./?.lua;" .. package.path
local account = require("cosmid.cosmos.account")
local operation = require("cosmid.cosmos.operation")
local database = require("cosmid.cosmos.database")
local failure = require("cosmid.failure")
local feed = require("cosmid.cosmos.feed")
local files = require("cosmid.files")
local json = require("cosmid.native.json")
local partition = require("cosmid.partition")
local world = require("spec.support.world")

local VARIABLE = "COSMID_AZURE_CONNECTION_STRING"
local SYSTEM = { _rid = true, _self = true, _etag = true, _attachments = true, _ts = true }
local EXTRA = '"Big":9007199254740993,"Huge":18446744073709551615,"List":[],"Map":{},"None":null,"In":{"id":"x"}'
local DEFINITION = [[{"id":"Orders","partitionKey":{"paths":["/TenantId"],"kind":"Hash","version":2},
  "uniqueKeyPolicy":{"uniqueKeys":[{"paths":["/OrderId","/Sku"]}]}}]]
local NEW_IDS = { ["gift#card"] = "o-1|gift#card", ["what?"] = "o-1|what?", ["a|b?c"] = "o-1|a^|b?c" }
local SKUS, TENANTS = { "gift#card", "what?", "a|b?c", "plain", "shoes^2Fred" }, { "t1", "Zürich日本😀" }

local function manage(owner, method, segments, body)
  local request = account.resource(segments)
  request.method, request.body, request.headers = method, body, { "content-type: application/json" }
  request.is_write = method == "POST"
  return owner:request(request)
end

local function create(owner, segments, body)
  local reply = manage(owner, "POST", segments, body)
  if reply.status ~= 201 then
    owner:fail(reply, "creating the scratch database", true)
  end
end

local function load(orders)
  for _, tenant in ipairs(TENANTS) do
    local operations = {}
    for i, sku in ipairs(SKUS) do
      operations[i] = operation.create(world.line(sku, { tenant = tenant, extra = EXTRA }))
    end
    local outcome = orders:batch(("[%s]"):format(json.quote(tenant)), operations)
    if outcome.state ~= "committed" then
      orders:fail(outcome.reply, "loading")
    end
  end
end

-- The text of each member of every document, with `new_ids` in place of the stored ones.
local function snapshot(orders, new_ids)
  for _, tenant in ipairs(TENANTS) do -- for a session token that is as new as cosmid's writes
    orders:read_from_primary(("[%s]"):format(json.quote(tenant)), "none")
  end
  local lines = {}
  for doc in feed.documents(orders, {}) do
    local id = new_ids[json.get(doc, "Sku")] or json.get(doc, "id")
    local members = { partition.key_of(doc, orders.partition_key), id }
    for i = 1, json.count(doc) do
      local name = json.name(doc, i)
      if name ~= "id" and not SYSTEM[name] then
        table.insert(members, name .. "=" .. json.raw(doc, name))
      end
    end
    table.insert(lines, table.concat(members, " "))
  end
  return table.concat(world.sorted(lines), "\n")
end

local function check(what, expected, found)
  if expected ~= found then
    failure.raise("FAILED: %s. Expected %s, found %s", what, expected, found)
  end
  print("ok: " .. what)
end

local function migrate(name, orders)
  local w <close> = world.new()
  w.env.COSMOS_CONNECTION_STRING = os.getenv(VARIABLE)
  w.env.https_proxy = os.getenv("https_proxy") or os.getenv("HTTPS_PROXY")
  local before, after = snapshot(orders, {}), snapshot(orders, NEW_IDS)
  check("audit finds six to rewrite", 6, w:summary(2, "audit", "rules.lua", "--database", name).counts.rewrite)
  w:expect(0, "plan", "rules.lua", "--database", name, "--run", "plan.run")
  check("plan writes nothing", before, snapshot(orders, {}))
  w:expect(0, "apply", "plan.run", "--writers-stopped")
  check("apply changes the ids and nothing else", after, snapshot(orders, {}))
  check("verify finds six as planned", 6, w:summary(0, "verify", "plan.run").checked.as_planned)
  w:expect(0, "revert", "plan.run", "--writers-stopped")
  check("revert restores every document", before, snapshot(orders, {}))
end

if (os.getenv(VARIABLE) or "") == "" then
  failure.raise("%s is not set. Put in it the connection string of an account that may be written to", VARIABLE)
end
local owner, name = account.connect({ connection_env = VARIABLE }), "cosmid-scratch-" .. files.unique_name()
print(("Creating %s in the account %s. If this run is killed, delete it by hand."):format(name, owner.id))
io.stdout:flush()

local ok, problem = xpcall(function()
  create(owner, { "dbs" }, ('{"id":"%s"}'):format(name))
  create(owner, { "dbs", name, "colls" }, DEFINITION)
  local orders = database.open({ connection_env = VARIABLE, database = name }):container("Orders")
  load(orders)
  migrate(name, orders)
end, failure.trace)

local status = manage(owner, "DELETE", { "dbs", name }).status
local is_gone = status == 204 or status == 404
print((is_gone and "Deleted %s." or "Could not delete %s. If it is there, delete it by hand."):format(name))
if not ok then
  error(problem, 0)
end
failure.check(is_gone, "the scratch database is left over")

local account = require("cosmid.cosmos.account")
local failure = require("cosmid.failure")
local mock = require("spec.support.mock")
local session = require("cosmid.cosmos.session")
local tasks = require("cosmid.tasks")
local world = require("spec.support.world")

local WRONG_KEY = ("QUJD"):rep(21) .. "QQ=="

local function audit(w, code, connection_string, ...)
  local arguments = { "audit", "rules.lua", "--database", "shop", ... }
  arguments.env = { COSMOS_CONNECTION_STRING = connection_string }
  return w:expect(code, arguments)
end

local function assert_one_message(w, result, expected)
  assert.equal("", result.out)
  assert.matches("^cosmid: [^\n]*\n$", result.err)
  assert.matches(expected, result.err, 1, true)
  for _, secret in ipairs({ w.sim.key:sub(1, 20), WRONG_KEY:sub(1, 20), "sig=" }) do
    assert.is_nil(result.err:find(secret, 1, true))
  end
end

describe("a connection string", function()
  it("works as users paste it", function()
    local w <close> = world.live({ world.line("a#") })
    for _, form in ipairs({
      "AccountEndpoint=URL/;AccountKey=KEY;",
      "AccountKey=KEY;AccountEndpoint=URL",
      " accountendpoint = URL/ ; ACCOUNTKEY = KEY \r\n",
      "AccountEndpoint=\"URL\";AccountKey='KEY'",
      '"AccountEndpoint=URL/;AccountKey=KEY;"',
      "'AccountEndpoint=URL/;AccountKey=KEY'\r",
      "\u{FEFF}AccountEndpoint=URL/;\nAccountKey=KEY;;Database=other;DisableServerCertificateValidation=True",
    }) do
      audit(w, 2, (form:gsub("%u+", { URL = w.sim.endpoint:gsub("/$", ""), KEY = w.sim.key })))
    end
  end)

  it("that cannot work gets one message, which does not quote it", function()
    local w <close> = world.live()
    local start = "AccountEndpoint=" .. w.sim.endpoint
    for text, expected in pairs({
      [""] = "COSMOS_CONNECTION_STRING is not set",
      [w.sim.key] = "has no AccountEndpoint",
      ["mongodb://shop:" .. w.sim.key .. "@127.0.0.1/?ssl=true"] = "Cosmos DB for NoSQL",
      [start] = "has no AccountKey. Quote it in the shell",
      [start .. ";AccountKey="] = "is not base64",
      [start .. ";AccountKey=" .. WRONG_KEY:sub(1, -3)] = "with the == at its end",
      [start .. ";AccountKey=<your key here>"] = "is not base64",
      ["AccountEndpoint=127.0.0.1;AccountKey=" .. w.sim.key] = "must be a URL",
      [start .. ";AccountKey=" .. WRONG_KEY] = "does not accept the key",
    }) do
      assert_one_message(w, audit(w, 1, text), expected)
    end
    assert_one_message(w, audit(w, 1, nil, "--endpoint", w.sim.connection_string), "--endpoint must be a URL")
    assert_one_message(w, audit(w, 1, nil, "--endpoint", w.sim.endpoint), "needs --auth")
  end)
end)

describe("an account", function()
  it("that lacks the database or the container says so", function()
    local w <close> = world.live()
    assert_one_message(w, w:expect(1, "audit", "rules.lua", "--database", "shoq"), 'has no database "shoq"')
    assert_one_message(w, w:expect(1, "audit", "rules.lua", "--database", ""), "--database is empty")
    local narrow = w:expect(1, "plan", "rules.lua", "--database", "a/b#", "--container", "Orders", "--run", "plan.run")
    assert.matches("^cosmid: [^\n]*\n$", narrow.err)
    assert.is_nil(w:read("plan.run"))
    w:write("rules.lua", (world.RULES:gsub('"Orders"', '"orders"')))
    assert_one_message(w, audit(w, 1), 'has no container "orders"; did you mean "Orders"?')
  end)

  it("may have spaces and any letters in its names", function()
    local w <close> = world.live()
    w.sim:container("my shop", "Aufträge", { partition_key = { "/TenantId" } })
    w.sim:load("my shop", "Aufträge", { world.line("a#") })
    w:write("rules.lua", (world.RULES:gsub("Orders", "Aufträge")))
    w:expect(0, "plan", "rules.lua", "--database", "my shop", "--run", "plan.run")
    w:expect(0, "apply", "plan.run")
    assert.same({ world.line("a#", { id = "o-1|a#" }) }, w:documents("Aufträge", "my shop"))
  end)

  it("that cannot be reached, or is something else, says so", function()
    local w <close> = world.live()
    local site <close> = mock.start(function()
      return 200, "<html>Welcome</html>"
    end)
    local form = "AccountEndpoint=%s;AccountKey=" .. w.sim.key
    assert_one_message(w, audit(w, 1, form:format(mock.closed_url())), "cannot reach it")
    assert_one_message(w, audit(w, 1, form:format(site.url)), "not as a Cosmos DB for NoSQL account does")
  end)

  it("names a wrong clock, either way, and keys that are disabled", function()
    local w <close> = world.live()
    for _, offset in ipairs({ 3600, -420 }) do
      w.sim:configure({ clock_offset = offset })
      assert_one_message(w, audit(w, 1), "clock skew")
    end
    w.sim:configure({ clock_offset = 0, keys_disabled = true })
    assert_one_message(w, audit(w, 1), "has keys disabled. Use --endpoint with --auth")
  end)

  it("lets a read-only key audit and plan, and says why it cannot apply", function()
    local before = { world.line("a#", { extra = '"N":18446744073709551615' }) }
    local w <close> = world.live(before, { throughput = 400 })
    w.env.COSMOS_CONNECTION_STRING = ("AccountEndpoint=%s;AccountKey=%s"):format(w.sim.endpoint, w.sim.read_only_key)
    audit(w, 2)
    w:plan()
    assert_one_message(w, w:expect(1, "apply", "plan.run"), "probably a read-only key")
    assert.same(before, w:documents())
    assert.is_nil(w:read("plan.run"):find(w.sim.read_only_key, 1, true))
    w:expect(0, { "apply", "plan.run", env = { COSMOS_CONNECTION_STRING = w.sim.connection_string } })
  end)

  it("on loopback is reached without the environment's proxy", function()
    local w <close> = world.live({ world.line("a#") })
    local proxy <close> = mock.start(function()
      return 502, ""
    end)
    for name in ("http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY"):gmatch("%S+") do
      w.env[name] = proxy.url
    end
    audit(w, 2)
    assert.same({}, proxy.requests)
  end)

  it("off loopback is refused over plain HTTP, before any request", function()
    local count = 0
    local _ <close> = mock.replace(tasks, "request", function() -- so that nothing can leave this process
      count = count + 1
      return { status = 400, headers = "", body = "" }
    end)
    for _, host in ipairs({ "shop.invalid", "localhost.invalid", "127.0.0.1.invalid", "127.0.0.1@shop.invalid" }) do
      local connection_string = ("AccountEndpoint=http://%s/;AccountKey=%s"):format(host, WRONG_KEY)
      assert.matches(
        "must use https",
        failure.attempt(account.connect, { connection_env = world.variable_with(connection_string) })
      )
    end
    assert.equal(0, count)
  end)
end)

describe("session tokens", function()
  it("keep the highest of each number", function()
    local tokens = session.new("0:1#20#1=5#2=9,1:-1#7")
    tokens:absorb("0:1#12#1=8#2=3")
    assert.equal("0:1#20#1=8#2=9,1:-1#7", tokens:text())
  end)

  it("pass from a range to its successors, until those have a later version", function()
    local tokens, child = session.new("0:1#20"), { id = "2", parents = { "0" } }
    assert.equal("2:1#20", tokens:token_for(child))
    tokens:absorb("2:1#5")
    assert.equal("2:1#20", tokens:token_for(child))
    tokens:absorb("2:2#6")
    assert.equal("2:2#6", tokens:token_for(child))
    assert.is_nil(tokens:token_for({ id = "9", parents = {} }))
  end)
end)

local entra = require("cosmid.cosmos.entra")
local failure = require("cosmid.failure")
local mock = require("spec.support.mock")
local tasks = require("cosmid.tasks")
local uv = require("luv")
local world = require("spec.support.world")

local TOKEN, SECRET, ASSERTION, HEADER = "made.up-token_+/=", "made~up secret+&%", "made.up.assertion", "made-up-header"
local RESOURCE, SHARED = "https://127.0.0.1", "https://cosmos.azure.com"

local AZ = [[#!/bin/sh
echo "$*" >> "$HOME/az.log"
case "$*" in *"$AZ_REFUSES"*) printf '%s\n' "$AZ_ERROR" >&2; exit 1 ;; esac
echo 'WARNING: a newer version is available' >&2
echo '{"accessToken": "made.up-token_+/=", "expiresOn": "in local time", "tokenType": "Bearer"}'
]]

local function grant()
  return 200, { access_token = TOKEN, expires_in = 3600 }
end

-- Every method is ready for use, and each leads to `identity` or to the fake az.
local function new_world(identity, documents)
  local options = { keys_disabled = true, tokens = { [TOKEN] = { role = "contributor" } } }
  local w = world.live(documents or { world.line("a#") }, { throughput = 400 }, options)
  assert(uv.fs_chmod(w:path(w:write("az", AZ)), tonumber("700", 8)))
  w.env = {
    PATH = w.folder .. ":" .. os.getenv("PATH"),
    AZ_REFUSES = "nothing",
    AZURE_AUTHORITY_HOST = identity.url .. "/",
    AZURE_POD_IDENTITY_AUTHORITY_HOST = identity.url,
    IDENTITY_ENDPOINT = identity.url .. "/msi/token",
    IDENTITY_HEADER = HEADER .. "\r",
    AZURE_TENANT_ID = "contoso",
    AZURE_CLIENT_ID = "client-1",
    AZURE_CLIENT_SECRET = SECRET,
    AZURE_FEDERATED_TOKEN_FILE = w:write("assertion", ASSERTION .. "\n"),
  }
  return w
end

local function expect(w, code, ...)
  local result = w:expect(code, ...)
  local visible = result.out .. result.err .. (w:read("plan.run") or "") .. (w:read("az.log") or "")
  assert.is_nil(visible:find("made.up"), "a secret shows")
  return result
end

local function audit(w, code, method)
  return expect(w, code, "audit", "rules.lua", "--database", "shop", "--endpoint", w.sim.endpoint, "--auth", method)
end

local function plan(w, method)
  local source = { "--database", "shop", "--endpoint", w.sim.endpoint, "--auth", method }
  expect(w, 0, "plan", "rules.lua", "--run", "plan.run", table.unpack(source))
end

describe("Entra ID", function()
  local grant_fields = { grant_type = "client_credentials", client_id = "client-1", scope = RESOURCE .. "/.default" }
  local identity_fields = { ["api-version"] = "2019-08-01", client_id = "client-1", resource = RESOURCE }
  for name, case in pairs({
    ["a client secret"] = {
      method = "secret",
      request = "POST /contoso/oauth2/v2.0/token",
      fields = { grant_fields, { client_secret = SECRET } },
    },
    ["a workload identity"] = {
      method = "workload",
      request = "POST /contoso/oauth2/v2.0/token",
      fields = {
        grant_fields,
        { client_assertion = ASSERTION },
        { client_assertion_type = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer" },
      },
    },
    ["an App Service identity"] = {
      method = "managed-identity",
      request = "GET /msi/token",
      fields = { identity_fields },
      header = { "x-identity-header", HEADER },
    },
    ["a virtual machine's identity"] = {
      method = "managed-identity",
      request = "GET /metadata/identity/oauth2/token",
      fields = { identity_fields },
      header = { "metadata", "true" },
      is_machine = true,
    },
  }) do
    it("migrates with " .. name .. ", and tries nothing else", function()
      local identity <close> = mock.start(grant)
      local w <close> = new_world(identity)
      if case.is_machine then
        w.env.IDENTITY_ENDPOINT = nil -- AZURE_POD_IDENTITY_AUTHORITY_HOST still leads to the mock
      end
      plan(w, case.method)
      expect(w, 0, "apply", "plan.run")
      assert.same({ world.line("a#", { id = "o-1|a#" }) }, w:documents())

      local fields = {}
      for _, part in ipairs(case.fields) do
        for field, value in pairs(part) do
          fields[field] = value
        end
      end
      assert.equal(2, #identity.requests)
      for _, request in ipairs(identity.requests) do
        assert.same({ case.request, fields }, { request.method .. " " .. request.path, request.fields })
        if case.header then
          assert.equal(case.header[2], request.headers[case.header[1]])
        end
      end
      assert.is_nil(w:read("az.log"))
    end)
  end

  it("asks the Azure CLI once, and says what it said when it fails", function()
    local identity <close> = mock.start(grant)
    local w <close> = new_world(identity)
    audit(w, 2, "cli")
    assert.matches("^account get%-access%-token [^\n]*%-%-scope https://127.0.0.1/.default\n$", w:read("az.log"))
    w.env.AZ_REFUSES, w.env.AZ_ERROR = "scope", "ERROR: Please run 'az login' to setup account."
    assert.matches("^cosmid: %-%-auth cli got no token: [^\n]*setup account.\n$", audit(w, 1, "cli").err)
    assert.same({}, identity.requests)
  end)

  it("is left alone when a key is used", function()
    local identity <close> = mock.start(grant)
    local w <close> = new_world(identity)
    w.env.COSMOS_CONNECTION_STRING = w.sim.connection_string
    expect(w, 1, "audit", "rules.lua", "--database", "shop")
    assert.same({}, identity.requests)
    assert.is_nil(w:read("az.log"))
    expect(w, 2, "audit", "rules.lua", "--database", "shop", "--auth", "secret") -- takes only the address from it
  end)

  it("falls back to the shared scope on AADSTS500011", function()
    local identity <close> = mock.start(function(request)
      if request.fields.scope ~= SHARED .. "/.default" then
        return 400, { error = "invalid_resource", error_description = "AADSTS500011: not found in the tenant" }
      end
      return grant()
    end)
    local w <close> = new_world(identity)
    audit(w, 2, "secret")
    assert.equal(2, #identity.requests)
    w.env.AZ_REFUSES, w.env.AZ_ERROR = RESOURCE, "ERROR: invalid_resource\nAADSTS500011: not found in the tenant"
    audit(w, 2, "cli")
  end)

  it("renews a token that expires in mid-run once, with the assertion as it is then", function()
    local documents = {}
    for i = 1, 12 do
      documents[i] = world.line("a#", { tenant = "t" .. i })
    end
    local identity <close> = mock.start(function(request)
      return 200, { access_token = request.fields.client_assertion == ASSERTION and TOKEN or "made.up.2" }
    end)
    local w <close> = new_world(identity, documents)
    plan(w, "workload")
    w.sim:fault({ kind = "batch", nth = 1, hold = true })
    local process = w:start({ "apply", "plan.run" })
    world.wait_until(function()
      return w.sim:stats().held == 1
    end)
    w:write("assertion", "made.up.rotated")
    w.sim:configure({ tokens = { [TOKEN] = { expires = 1 }, ["made.up.2"] = { role = "contributor" } } })
    w.sim:release()
    assert.equal(0, process:wait().code)
    assert.equal(3, #identity.requests)
    assert.equal(12, w:summary(0, "verify", "plan.run").checked.as_planned)
  end)

  it("lets a reader audit and plan, and names the role that is missing", function()
    local identity <close> = mock.start(grant)
    local w <close> = new_world(identity)
    w.sim:configure({ tokens = { [TOKEN] = { role = "reader" } } })
    plan(w, "secret")
    assert.matches("403/5302: .* Built%-in Data Contributor", expect(w, 1, "apply", "plan.run").err)
    w.sim:configure({ tokens = { [TOKEN] = { role = "none" } } })
    assert.matches("403/5301: .* Built%-in Data Reader", audit(w, 1, "secret").err)
    w.sim:configure({ tokens = false })
    assert.matches("401: the account does not accept the token", audit(w, 1, "secret").err)
    assert.same({ world.line("a#") }, w:documents())
  end)

  it("says why no token came, without the secret, and tries a busy service again", function()
    local statuses = { 401, 503, 429, 200 }
    local identity <close> = mock.start(function()
      local description = "AADSTS7000215: Invalid client secret " .. SECRET .. "\r\nTrace ID: 1"
      return table.remove(statuses, 1), { access_token = TOKEN, error_description = description }
    end)
    local w <close> = new_world(identity)
    local expected = "cosmid: --auth secret got no token: AADSTS7000215: Invalid client secret (hidden)\n"
    assert.equal(expected, audit(w, 1, "secret").err)
    audit(w, 2, "secret")
    w:write("assertion", "\n")
    assert.matches("assertion is empty", audit(w, 1, "workload").err)
    w.env.AZURE_TENANT_ID = nil
    assert.matches("needs the environment variable AZURE_TENANT_ID", audit(w, 1, "secret").err)
  end)

  it("renews at half a token's life, and keeps the old one while renewal fails", function()
    local now, asked, status = 1000000, 0, 200
    local _time <close> = mock.replace(os, "time", function()
      return now
    end)
    local _env <close> = mock.replace(os, "getenv", function(name)
      return name == "AZURE_AUTHORITY_HOST" and "http://127.0.0.1" or "x"
    end)
    local _request <close> = mock.replace(tasks, "request", function()
      asked = asked + 1
      return { status = status, body = ('{"access_token":"t%d","expires_on":"%d"}'):format(asked, now + 1000) }
    end)
    local credential = entra.credential("secret", "127.0.0.1")
    local function token_after(seconds)
      now = now + seconds
      return credential.authorize():match("^type%%3Daad%%26ver%%3D1.0%%26sig%%3D(.*)$")
    end
    assert.same({ "t1", "t1", "t2" }, { token_after(0), token_after(499), token_after(1) })
    status = 400
    assert.same({ "t2", "t2", 3 }, { token_after(600), token_after(1), asked })
    assert.matches("got no token", failure.attempt(token_after, 400))
    assert.matches("got no token", failure.attempt(token_after, 0))
    assert.equal(4, asked)
  end)
end)

describe("--verbose", function()
  it("logs each request, and no token, key or document", function()
    local w <close> = world.live({ world.line("gift#card") }, {}, { tokens = { [TOKEN] = { role = "contributor" } } })
    w:write("az", ('#!/bin/sh\necho \'{"accessToken":"%s"}\'\n'):format(TOKEN))
    os.execute("chmod +x " .. w:path("az"))
    w.env.PATH = w.folder .. ":" .. os.getenv("PATH")
    local log = expect(
      w,
      0,
      "plan",
      "rules.lua",
      "--database",
      "shop",
      "--run",
      "plan.run",
      "--auth",
      "cli",
      "--verbose"
    ).err .. expect(w, 0, "apply", "plan.run", "--verbose").err .. expect(w, 0, "verify", "plan.run", "--verbose").err
    assert.equal(w.sim:stats().requests, select(2, log:gsub("\n", "")))
    assert.matches("POST " .. w.sim.endpoint:gsub("/$", "") .. "/dbs/shop/colls/Orders/docs: 207/0, ", log, 1, true)

    log = log .. w:expect(0, "audit", "rules.lua", "--database", "shop", "--verbose").err
    for _, hidden in ipairs({ w.sim.key, "sig", "gift" }) do
      assert.is_nil(log:find(hidden, 1, true))
    end
  end)
end)

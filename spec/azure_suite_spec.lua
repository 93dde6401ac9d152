-- Runs the suite for a real account against the simulator, so that it keeps working.
local world = require("spec.support.world")

local function run_suite(w, code, connection_string)
  local env = { COSMID = world.executable, COSMID_AZURE_CONNECTION_STRING = connection_string }
  return w:expect(code, { program = world.root .. "/scripts/test-azure", env = env })
end

local function assert_left_as_it_was(w, result)
  local name = result.out:match("Creating (cosmid%-scratch%-%x+)")
  assert.matches("has no database", w:expect(1, "audit", "rules.lua", "--database", name).err)
  assert.same({ world.line("a#") }, w:documents())
  assert.is_nil((result.out .. result.err):find(w.sim.key, 1, true))
end

describe("the suite for a real account", function()
  it("passes in a scratch database, and deletes only that", function()
    local w <close> = world.live({ world.line("a#") }, {}, { log_requests = true })
    local result = run_suite(w, 0, w.sim.connection_string)
    assert.equal(5, select(2, result.out:gsub("\nok: ", "")))
    for _, request in ipairs(w.sim:requests()) do
      assert.is_nil(request.target:find("shop"))
    end
    assert_left_as_it_was(w, result)
  end)

  it("fails on a server that is not atomic, and still cleans up", function()
    local w <close> = world.live({ world.line("a#") }, {}, { half_batches = true })
    local result = run_suite(w, 1, w.sim.connection_string)
    assert.matches("unsafe to write to", result.err)
    assert_left_as_it_was(w, result)
  end)

  it("needs its own variable, and never uses COSMOS_CONNECTION_STRING", function()
    local w <close> = world.live()
    assert.matches("COSMID_AZURE_CONNECTION_STRING is not set", run_suite(w, 1, nil).err)
    assert.equal(0, w.sim:stats().requests)
  end)
end)

local database = require("cosmid.cosmos.database")
local mock = require("spec.support.mock")
local pacer = require("cosmid.cosmos.pacer")
local system = require("cosmid.native.system")
local tasks = require("cosmid.tasks")
local world = require("spec.support.world")

local line = world.line

describe("a container's budget", function()
  it("is half of its throughput, or of the database's, unless --max-ru sets it", function()
    local w <close> = world.live({}, { throughput = 1000 })
    w.sim:database("pooled", { throughput = 4000 })
    local key = { "/TenantId" }
    w.sim:container("pooled", "A", { partition_key = key })
    w.sim:container("pooled", "B", { partition_key = key })
    w.sim:container("pooled", "Auto", { partition_key = key, throughput = 20000, autoscale = true })
    local function pacer_of(name, container, options)
      options = options or {}
      options.database, options.connection_env = name, world.variable_with(w.sim.connection_string)
      return database.open(options):container(container).pacer
    end
    assert.equal(500, pacer_of("shop", "Orders").rate)
    assert.equal(125, pacer_of("shop", "Orders", { shards = 4 }).rate)
    assert.equal(9000, pacer_of("shop", "Orders", { max_ru = 9000 }).rate)
    assert.equal(10000, pacer_of("pooled", "Auto").rate)
    assert.equal(2000, pacer_of("pooled", "A").rate)
    assert.equal(pacer_of("pooled", "A"), pacer_of("pooled", "B"))
    assert.not_equal(pacer_of("pooled", "A", { max_ru = 10 }), pacer_of("pooled", "B", { max_ru = 10 }))
  end)

  it("is unknown on a serverless account, which migrates all the same", function()
    local w <close> = world.live({ line("a#") }, {}, { serverless = true })
    assert.is_true(w:plan().estimate.is_rate_assumed)
    assert.equal(1, w:summary(0, "apply", "plan.run").moves.moved)
  end)
end)

describe("the pacer", function()
  -- Sends requests that each cost `charge` on a clock of our own, and returns the units spent in each second.
  local function spend(rate, estimate, charge, idle_seconds)
    local now, seconds = 0, {}
    local _now <close> = mock.replace(system, "now", function()
      return now
    end)
    local _sleep <close> = mock.replace(tasks, "sleep", function(pause)
      now = now + pause + 1e-6
    end)
    local budget = pacer.new(rate)
    now = idle_seconds
    while now < idle_seconds + 10 do
      local slot, reserved = budget:admit("write", estimate)
      local _ <close> = slot
      local second = math.floor(now - idle_seconds) + 1
      seconds[second] = (seconds[second] or 0) + charge
      budget:settle("write", estimate, reserved, charge, true)
    end
    return table.move(seconds, 1, 10, 1, {})
  end

  it("keeps each second between 95% and 102% of its budget, after a wrong estimate or a pause too", function()
    for _, estimate in ipairs({ 2, 13, 60 }) do
      for _, idle_seconds in ipairs({ 0, 60 }) do
        for _, spent in ipairs(spend(10000, estimate, 13, idle_seconds)) do
          assert.is_true(spent >= 9500 and spent <= 10200, spent)
        end
      end
    end
  end)

  it("has fewer requests in flight after a 429, and more again as they succeed", function()
    local budget = pacer.new()
    local function succeed(count)
      for _ = 1, count do
        budget:settle("write", 1, 0, 1, true)
      end
      return budget.window.size
    end
    assert.equal(pacer.MAX_IN_FLIGHT, succeed(1000))
    local _ <close> = budget.window:borrow(100)
    budget:throttle(60)
    local shrunk = budget.window.size
    assert.is_true(shrunk < 100)
    budget:throttle(60) -- another that was in flight at the time
    assert.equal(shrunk, budget.window.size)
    assert.is_true(succeed(100) > shrunk and budget.window.size < 100)
  end)
end)

describe("apply", function()
  it("costs what the plan estimates, within a fifth", function()
    for _, shape in ipairs({ { partitions = 100, bytes = 0 }, { partitions = 2, bytes = 20000 } }) do
      local documents = {}
      for i = 1, 100 do
        local extra = ('"Note":"%s"'):format(("x"):rep(shape.bytes))
        documents[i] = line("a#" .. i, { tenant = "t" .. i % shape.partitions, extra = extra })
      end
      local w <close> = world.live(documents, { throughput = 1000000 })
      local estimate = w:plan().estimate
      w.sim:reset_stats()
      w:expect(0, "apply", "plan.run")
      assert.near(1, estimate.request_units / w.sim:stats().charge, 0.2)
      assert.is_false(estimate.is_rate_assumed)
    end
  end)

  it("marks every request with --priority low, and none without", function()
    local w <close> = world.live({ line("a#") }, {}, { log_requests = true })
    w:plan()
    local planned = #w.sim:requests()
    w:expect(0, "apply", "plan.run", "--priority", "low")
    local requests = w.sim:requests()
    assert.is_true(#requests > planned)
    for i, request in ipairs(requests) do
      assert.equal(i > planned and "Low" or nil, request.headers["x-ms-cosmos-priority-level"])
    end
  end)
end)

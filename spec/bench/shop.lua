-- A simulated shop for the live benchmarks.
local data = require("spec.bench.data")
local harness = require("spec.bench.harness")
local world = require("spec.support.world")

local shop = {}

shop.LATENCY_MS = 10

-- A world whose simulator holds the documents that the options describe (see data.lua).
function shop.open(options)
  local w = world.live(nil, { ranges = 4, throughput = options.throughput })
  w.sim:load_file("shop", "Orders", data.write(w:path("shop.jsonl"), options))
  w.sim:configure({ latency_ms = shop.LATENCY_MS })
  w.sim:reset_stats()
  return w
end

function shop.plan(w, ...)
  return harness.cosmid(w, 0, "plan", "rules.lua", "--database", "shop", "--run", "plan.run", "--format", "json", ...)
end

function shop.migrate(w)
  return harness.sum(shop.plan(w), harness.cosmid(w, 0, "apply", "plan.run"))
end

return shop

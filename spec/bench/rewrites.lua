-- Plan plus apply against the simulator, beside scripts on the official SDK.
local cjson = require("cjson")
local files = require("cosmid.files")
local harness = require("spec.bench.harness")
local shop = require("spec.bench.shop")

local function peer(script)
  return function(w)
    return harness.measure(w, { "node", harness.PEERS .. script, "shop", "Orders" })
  end
end

-- Runs a migration on a fresh shop, and adds its request units and a digest of the result.
local function contender(options, migrate)
  return function()
    local w <close> = shop.open(options)
    local run = migrate(w)
    run.charge, run.count = w.sim:stats().charge, options.count
    for _, text in ipairs(w:documents()) do
      assert(not text:find("^23", 1, true), "a document was not moved")
      run.digest = files.digest(text, run.digest)
    end
    return run
  end
end

local function race(rounds, options, script)
  local ours, theirs = harness.medians(rounds, contender(options, shop.migrate), contender(options, peer(script)))
  harness.agree("the stored documents", ours.digest, theirs.digest)
  return ours, theirs
end

local function compare(work, ours, script, theirs)
  local function figures(run)
    return ("%.0f docs/s, %.0f µs, %.0f MB"):format(run.count / run.wall, run.cpu / run.count * 1e6, run.memory)
  end
  local rate = (ours.count / ours.wall) / (theirs.count / theirs.wall)
  local cpu = (theirs.cpu / theirs.count) / (ours.cpu / ours.count)
  harness.row(work, figures(ours), script, figures(theirs), ("%.1fx"):format(rate), ("1/%.1f"):format(cpu))
end

local function pace(work, options)
  local w <close> = shop.open(options)
  local estimate = cjson.decode(shop.plan(w, "--max-ru", "10000").out).estimate.request_units
  w.sim:reset_stats()
  harness.cosmid(w, 0, "apply", "plan.run", "--max-ru", "10000")
  local stats = w.sim:stats()
  harness.row(
    work,
    ("%.1f%%"):format(stats.charge / (stats.last_ms - stats.first_ms) * 1000 / 10000 * 100),
    ("%.1f%%"):format(stats.throttled / stats.requests * 100),
    ("%+.1f%%"):format((estimate / stats.charge - 1) * 100)
  )
end

return function()
  harness.table("Rewrite (rate, CPU a document, memory)", "cosmid", "Peer", "Its figures", "Rate", "CPU")
  local ours, theirs = race(3, { count = 100000, affected = 1 }, "tuned-rewrite.mjs")
  compare("100,000 documents, one to a partition", ours, "tuned-rewrite.mjs", theirs)
  ours, theirs = race(3, { count = 100000, affected = 1, partitions = 20 }, "tuned-rewrite.mjs")
  compare("100,000 documents, 20 partitions", ours, "tuned-rewrite.mjs", theirs)

  -- One request at a time would take twenty minutes over 100,000, so this peer's rate comes from a smaller race.
  local small, serial = race(1, { count = 2000, affected = 1, partitions = 20 }, "serial-rewrite.mjs")
  compare("The same, against the peer's rate on 2,000", ours, "serial-rewrite.mjs", serial)
  compare("2,000 documents, 20 partitions", small, "serial-rewrite.mjs", serial)

  ours, theirs = race(1, { count = 20000, affected = 0.05, partitions = 20 }, "serial-rewrite.mjs")
  harness.table("Request units", "cosmid", "serial-rewrite.mjs", "Difference")
  harness.row(
    "20,000 documents, 5% affected",
    ("%.0f"):format(ours.charge),
    ("%.0f"):format(theirs.charge),
    ("%+.1f%%"):format((ours.charge / theirs.charge - 1) * 100)
  )

  harness.table("`apply --max-ru 10000` on 10,000 RU/s", "Budget used", "Throttled", "Error of the plan's estimate")
  pace("10,000 documents, one to a partition", { count = 10000, affected = 1, throughput = 10000 })
  pace("10,000 documents, 20 partitions", { count = 10000, affected = 1, partitions = 20, throughput = 10000 })
end

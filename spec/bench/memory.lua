-- The most memory that any command of a migration takes.
local data = require("spec.bench.data")
local harness = require("spec.bench.harness")
local shop = require("spec.bench.shop")
local world = require("spec.support.world")

local function row(work, ...)
  local cells = {}
  for i, run in ipairs({ ... }) do
    cells[i] = ("%.0f MB, %.1f s"):format(run.memory, run.wall)
  end
  harness.row(work, cells[1], cells[2], cells[3], cells[4] or "")
end

local function live(work, options)
  local w <close> = shop.open(options)
  local runs = { shop.plan(w) }
  for _, command in ipairs({ "apply", "verify", "revert" }) do
    runs[#runs + 1] = harness.cosmid(w, 0, command, "plan.run")
  end
  row(work, table.unpack(runs))
end

local function exported(work, options)
  local w <close> = world.new()
  options.exported = true
  data.write(w:path("in.jsonl"), options)
  row(
    work,
    harness.cosmid(w, 0, "plan", "rules.lua", "--file", "in.jsonl", "--run", "plan.run"),
    harness.cosmid(w, 0, "apply", "plan.run", "--out", "out.jsonl"),
    harness.cosmid(w, 0, "verify", "plan.run")
  )
end

return function()
  harness.table("Peak memory and time", "`plan`", "`apply`", "`verify`", "`revert`")
  live("Live, 100,000, all affected", { count = 100000, affected = 1, partitions = 20 })
  live("Live, 1,000,000, 5% affected", { count = 1000000, affected = 0.05, partitions = 20 })
  exported("Export, 100,000, all affected", { count = 100000, affected = 1, partitions = 20 })
  exported("Export, 1,000,000, 5% affected", { count = 1000000, affected = 0.05, partitions = 20 })
end

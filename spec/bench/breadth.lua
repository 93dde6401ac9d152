-- Every other path, on some input and on ten times as much, to show that time grows no faster than the input.
local data = require("spec.bench.data")
local harness = require("spec.bench.harness")
local shop = require("spec.bench.shop")
local world = require("spec.support.world")

local SCRIPTS = require("luv").cwd() .. "/spec/bench/"

-- Each case takes a scale of 1 or 10, and calls `note` with what it has timed.
local cases = {}

local function write_export(w, options)
  options.exported, options.affected, options.partitions = true, options.affected or 0.05, 20
  return data.write(w:path("in.jsonl"), options)
end

local function audit(w, file, ...)
  return harness.cosmid(w, 2, "audit", "rules.lua", "--file", file, ...)
end

function cases.shapes(scale, note)
  for _, shape in ipairs({
    { "audit, 100,000 tiny documents", count = 100000, note_words = 0 },
    { "audit, 20 documents of 1 MB", count = 20, note_words = 160000, affected = 0.5 },
    { "audit, 20,000 with non-ASCII keys", count = 20000, sku = "日本語のキー·é👩‍💻" },
    { "audit, 20,000, all affected", count = 20000, affected = 1 },
  }) do
    local w <close> = world.new()
    shape.count = shape.count * scale
    note(shape[1], audit(w, write_export(w, shape)))
  end
end

function cases.entities(scale, note)
  local w <close> = world.new()
  w:write("one.lua", world.RULES)
  w:write(
    "rules.lua",
    [[local rules = require("one")
      for i = 1, 50 do rules.entities["OrderLine" .. i] = rules.entities.OrderLine end
      return rules]]
  )
  note("audit, 20,000 in 50 entities", audit(w, write_export(w, { count = 20000 * scale, entities = 50 })))
end

function cases.exports(scale, note)
  local w <close> = world.new()
  local path = write_export(w, { count = 20000 * scale })
  local convert =
    "jq -s . in.jsonl > indented.json && jq -sc . in.jsonl > array.json && iconv -t UTF-16 in.jsonl > wide"
  assert(w:run({ "-c", convert, program = "sh" }).code == 0, "jq or iconv failed")
  note("audit, 20,000 as JSON Lines", audit(w, path))
  note("audit, 20,000 as an indented array", audit(w, "indented.json"))
  note("audit, 20,000 as an array on one line", audit(w, "array.json"))
  note("audit, 20,000 in UTF-16", audit(w, "wide"))
  note("init, 20,000", harness.cosmid(w, 0, "init", "--file", path))
  note("plan, 20,000", harness.cosmid(w, 0, "plan", "rules.lua", "--file", path, "--run", "plan.run"))
  note("apply --out, 20,000", harness.cosmid(w, 0, "apply", "plan.run", "--out", "out.jsonl"))
  note("verify, 20,000", harness.cosmid(w, 0, "verify", "plan.run"))
end

function cases.formats(scale, note)
  local w <close> = world.new()
  local path = write_export(w, { count = 10000 * scale, affected = 1 })
  harness.cosmid(w, 0, "plan", "rules.lua", "--file", path, "--run", "plan.run")
  for _, format in ipairs({ "text", "json", "jsonl", "csv", "html" }) do
    note(
      ("report, 10,000 findings as %s"):format(format),
      harness.cosmid(w, 0, "report", "plan.run", "--format", format)
    )
  end
end

function cases.live(scale, note)
  for _, shape in ipairs({
    { "5,000", count = 5000, affected = 1, partitions = 20 },
    { "10 documents of 1 MB", count = 10, affected = 1, note_words = 160000 },
  }) do
    shape.count = shape.count * scale
    local w <close> = shop.open(shape)
    note("live plan and apply, " .. shape[1], shop.migrate(w))
    note("live verify, " .. shape[1], harness.cosmid(w, 0, "verify", "plan.run"))
    note("live revert, " .. shape[1], harness.cosmid(w, 0, "revert", "plan.run"))
  end
end

function cases.scripts(scale, note)
  local w <close> = shop.open({ count = 5000 * scale, affected = 0.05, partitions = 20 })
  note("live init, 5,000", harness.cosmid(w, 0, "init", "--database", "shop"))
  for _, call in ipairs({ "query", "batch" }) do
    note(
      ("Lua API %s, 5,000"):format(call),
      harness.cosmid(w, 0, "run", SCRIPTS .. "api.lua", call, 5000 * scale .. "")
    )
  end
end

function cases.tenants(scale, note)
  local w <close> = world.live()
  local path = data.write(w:path("shop.jsonl"), { count = 100, affected = 0.5, partitions = 5 })
  for i = 1, 20 * scale do
    w.sim:container("shop" .. i, "Orders", { partition_key = { "/TenantId" } })
    w.sim:load_file("shop" .. i, "Orders", path)
  end
  w.sim:configure({ latency_ms = shop.LATENCY_MS })
  local list = 'local all = {} for i = 1, %d do all[i] = { name = "t" .. i, database = "shop" .. i } end return all'
  w:write("tenants.lua", list:format(20 * scale))
  note("plan, 20 tenants", harness.cosmid(w, 0, "plan", "rules.lua", "--tenants", "tenants.lua", "--run", "plan.run"))
  note("apply, 20 tenants", harness.cosmid(w, 0, "apply", "plan.run"))
end

return function()
  harness.table("Work", "Time", "At ten times the input", "Growth", "Memory then")
  for _, name in ipairs({ "shapes", "entities", "exports", "formats", "live", "scripts", "tenants" }) do
    local small = {}
    cases[name](1, function(work, run)
      small[work] = run
    end)
    cases[name](10, function(work, run)
      local cells = "%.0f ms | %.0f ms | %.1fx | %.0f MB"
      harness.row(work, cells:format(small[work].wall * 1000, run.wall * 1000, run.wall / small[work].wall, run.memory))
    end)
  end
end

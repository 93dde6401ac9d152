-- Audits of an export, beside DuckDB and a Node.js script, and the time to start.
local cjson = require("cjson")
local data = require("spec.bench.data")
local harness = require("spec.bench.harness")
local world = require("spec.support.world")

local HOOK = "transform = function(doc) if doc.Quantity < 0 then doc.Quantity = 0 end end,"

local function compare(work, ours, peer, theirs, size)
  local function speed(run)
    return ("%.0f MB/s, %.0f MB"):format(size / 1e6 / run.wall, run.memory)
  end
  harness.row(work, speed(ours), peer, speed(theirs), ("%.2fx"):format(theirs.wall / ours.wall))
end

return function()
  local w <close> = world.new()
  w:write("hook.lua", world.rules_with(HOOK))
  local path = data.write(w:path("big.jsonl"), { count = 270000, affected = 0.05, partitions = 20, exported = true })
  local size = require("luv").fs_stat(path).size
  local function audit(rules, file, code)
    return function()
      return harness.cosmid(w, code or 2, "audit", rules, "--file", file, "--format", "json")
    end
  end

  local plain, duckdb = harness.medians(21, audit("rules.lua", path), function()
    local sql = harness.PEERS .. "audit-export.sql"
    return harness.measure(w, { "duckdb", "-csv", "-cmd", "SET threads = 2", "-f", sql, env = { EXPORT = path } })
  end)
  local hooked, node = harness.medians(5, audit("hook.lua", path), function()
    return harness.measure(w, { "node", harness.PEERS .. "audit-export.mjs", path })
  end)
  for _, status in ipairs({ "ok", "rewrite" }) do
    harness.agree(status, cjson.decode(plain.out).counts[status], tonumber(duckdb.out:match(status .. ",(%d+)")))
    harness.agree(status, cjson.decode(hooked.out).counts[status], cjson.decode(node.out)[status])
  end
  harness.table(
    ("Audit of %.0f MB of JSON Lines, 5%% affected"):format(size / 1e6),
    "cosmid",
    "Peer",
    "Its figures",
    "Speed"
  )
  compare("Declarative rules", plain, "DuckDB, 2 threads", duckdb, size)
  compare("The same", plain, "audit-export.mjs", node, size)
  compare("A hook on every document", hooked, "audit-export.mjs", node, size)

  data.write(w:path("ten.jsonl"), { count = 10, affected = 1, exported = true })
  local id, small = harness.medians(21, function()
    return harness.cosmid(w, 0, "id", "--ef", "10", "o-1", "shoes/red")
  end, audit("rules.lua", "ten.jsonl"))
  harness.table("Start to result", "Time")
  harness.row("`id`", ("%.1f ms"):format(id.wall * 1000))
  harness.row("`audit` of ten documents", ("%.1f ms"):format(small.wall * 1000))
end

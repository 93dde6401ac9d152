local applier = require("cosmid.apply.applier")
local directions = require("cosmid.apply.directions")
local output = require("cosmid.report.output")
local progress = require("cosmid.progress")
local run_file = require("cosmid.run.file")
local shards = require("cosmid.run.shards")
local summary = require("cosmid.report.summary")
local text = require("cosmid.text")
local words = require("cosmid.commands.words")

---@param options cosmid.Options
---@return integer
return function(options)
  local run <close> = run_file.open(options.run, "write")
  local applied = applier.run(run, directions.forward, options)
  local result = summary.of(run, "apply")
  result.shards = shards.progress(run)
  if applied.held > 0 then
    local whom = result.tenants[1].name and " for " .. text.count(applied.held, "tenant") or ""
    local message = "Nothing was written%s, since a half-migrated app finds its documents under neither setting. "
      .. "Settle what needs a decision and plan again, or move the rest with --partial."
    table.insert(result.notes, 1, message:format(whom))
    progress.say(result.notes[1])
  end
  if applied.failed > 0 or (result.verdict == "rewrite" and not options.shard) then
    result.next = words.apply(options.run, result)
  elseif result.verdict == "decide" then
    result.next = words.command("report", options.run, "--format", "jsonl")
  else
    result.next = words.command("verify", options.run)
  end
  output.print(run, result, options.format)
  if applied.failed > 0 then
    return 1
  end
  return result.verdict == "decide" and 3 or 0
end

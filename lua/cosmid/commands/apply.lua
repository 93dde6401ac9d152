local applier = require("cosmid.apply.applier")
local directions = require("cosmid.apply.directions")
local moves = require("cosmid.run.moves")
local output = require("cosmid.report.output")
local partition = require("cosmid.partition")
local progress = require("cosmid.progress")
local run_file = require("cosmid.run.file")
local shards = require("cosmid.run.shards")
local summary = require("cosmid.report.summary")
local text = require("cosmid.text")
local words = require("cosmid.commands.words")

---It never reaches further than this command did.
---@param options cosmid.Options
---@param applied cosmid.Applied
---@param result cosmid.Summary
---@return string
local function next_command(options, applied, result)
  local part, shard = words.part(options), options.shard
  if applied.failed > 0 or (result.verdict == "rewrite" and part == "" and not shard) then
    return words.apply(options.run, result)
      .. part
      .. (shard and (" --shard %d/%d"):format(shard.index, shard.count) or "")
  elseif result.verdict == "decide" then
    return words.command("report", options.run, "--format", "jsonl")
  end
  return words.command("verify", options.run) .. part
end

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
  if options.partition and not moves.has_partition(run, partition.readings(options.partition)) then
    table.insert(result.notes, 1, ("The plan has no move in partition %q. Check the value."):format(options.partition))
    progress.say(result.notes[1])
  end
  result.next = next_command(options, applied, result)
  output.print(run, result, options.format)
  if applied.failed > 0 then
    return 1
  end
  return result.verdict == "decide" and 3 or 0
end

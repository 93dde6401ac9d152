local output = require("cosmid.report.output")
local run_file = require("cosmid.run.file")
local shards = require("cosmid.run.shards")
local summary = require("cosmid.report.summary")
local words = require("cosmid.commands.words")

---@param options { runs: string[], format: string? }
---@return integer
return function(options)
  local paths = options.runs
  local run <close> = paths[2] and shards.merge(paths) or run_file.open(paths[1], "read")
  local result = summary.of(run, "report")
  result.shards = shards.progress(run)
  if result.verdict == "rewrite" and not result.shards then
    result.next = words.apply(paths[1], result)
  elseif result.verdict ~= "decide" and result.verdict ~= "rewrite" and result.moves.moved > 0 then
    result.next = words.command("verify", paths[1])
  end
  output.print(run, result, options.format)
  return 0
end

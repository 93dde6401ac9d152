local output = require("cosmid.report.output")
local run_file = require("cosmid.run.file")
local shards = require("cosmid.run.shards")
local summary = require("cosmid.report.summary")
local words = require("cosmid.commands.words")

---@param path string
---@param result cosmid.Summary
---@return string?
local function next_command(path, result)
  if result.verdict == "decide" then
    return words.command("report", path, "--format", "jsonl")
  elseif result.verdict ~= "rewrite" then
    return result.moves.moved > 0 and words.command("verify", path) or nil
  elseif not result.shards then
    return words.apply(path, result)
  end
  return nil -- only the operator knows where the other shares run
end

---@param options { runs: string[], format: string? }
---@return integer
return function(options)
  local paths = options.runs
  local run <close> = paths[2] and shards.merge(paths) or run_file.open(paths[1], "read")
  local result = summary.of(run, "report")
  result.shards = shards.progress(run)
  result.next = next_command(paths[1], result)
  output.print(run, result, options.format)
  return 0
end

local output = require("cosmid.report.output")
local planner = require("cosmid.plan.planner")
local summary = require("cosmid.report.summary")
local words = require("cosmid.commands.words")

---@param options cosmid.Options
---@return integer
return function(options)
  local run <close> = planner.audit(planner.brief(options))
  local result = summary.of(run, "audit")
  result.moves = nil
  if result.verdict == "rewrite" then
    result.next = words.command("plan", options.rules) .. words.source(options) .. " --run migration.run"
  elseif result.verdict == "decide" then
    result.next = words.command("audit", options.rules) .. words.source(options) .. " --format jsonl"
  end
  output.print(run, result, options.format)
  return summary.exit_code(result)
end

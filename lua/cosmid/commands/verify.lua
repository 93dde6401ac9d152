local directions = require("cosmid.apply.directions")
local output = require("cosmid.report.output")
local review = require("cosmid.apply.review")
local run_file = require("cosmid.run.file")
local shards = require("cosmid.run.shards")
local summary = require("cosmid.report.summary")
local words = require("cosmid.commands.words")

---@param options cosmid.Options
---@return integer
return function(options)
  local run <close> = run_file.open(options.run, "lock")
  local audit <close>, checked = review.audit(run, directions.forward, options)
  local result, plan = summary.of(audit, "verify"), summary.of(run, "verify")
  result.moves, result.checked = plan.moves, checked
  if result.verdict == "rewrite" and plan.verdict == "rewrite" then
    result.next = not shards.progress(run) and words.apply(options.run, plan) .. words.part(options) or nil
  elseif result.verdict == "rewrite" then
    local note = "The plan has no move left for these documents, so an old version of the app may have written them "
      .. "since. Stop it if it still runs, then make a new plan and apply that."
    table.insert(result.notes, 1, note)
  end
  output.print(audit, result, options.format)
  return summary.exit_code(result)
end

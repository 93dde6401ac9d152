local output = require("cosmid.report.output")
local planner = require("cosmid.plan.planner")
local shell_word = require("cosmid.text").shell_word
local summary = require("cosmid.report.summary")
local words = require("cosmid.commands.words")

---@param options cosmid.Options
---@return integer
return function(options)
  local run <close> = planner.plan(planner.brief(options), options.run)
  local result = summary.of(run, "plan")
  if result.verdict == "rewrite" then
    result.next = words.apply(options.run, result)
  elseif result.verdict == "decide" then
    result.next = words.command("report", options.run, "--format", "jsonl")
  end
  for _, tenant in ipairs(result.tenants) do
    if not tenant.is_planned then -- the same command plans what is left
      local plan = words.command("plan", options.rules) .. words.source(options)
      result.next = plan .. " --run " .. shell_word(options.run)
    end
  end
  output.print(run, result, options.format)
  return result.verdict == "decide" and 3 or 0
end

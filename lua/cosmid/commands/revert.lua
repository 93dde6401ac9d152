local applier = require("cosmid.apply.applier")
local directions = require("cosmid.apply.directions")
local failure = require("cosmid.failure")
local output = require("cosmid.report.output")
local review = require("cosmid.apply.review")
local run_file = require("cosmid.run.file")
local summary = require("cosmid.report.summary")
local tenants = require("cosmid.run.tenants")
local text = require("cosmid.text")
local words = require("cosmid.commands.words")

---The plan that moves what the new app wrote: the run's own rules and source, the other way round.
---@param run cosmid.Run
---@return string
local function plan_back(run)
  local options = { reverse = run:get("reverse") ~= 1, param = {} }
  local entry = tenants.all(run)[1].entry
  if entry.name ~= "" then
    options.tenants = run:get("tenants")
  else
    setmetatable(options, { __index = entry })
    for i, name in ipairs(text.sorted_keys(entry.params)) do
      options.param[i] = ("%s=%s"):format(name, entry.params[name])
    end
  end
  return words.command("plan", run:get("rules")) .. words.source(options) .. " --run back.run"
end

---@param options cosmid.Options
---@return integer
return function(options)
  local run <close> = run_file.open(options.run, "write")
  local applied = applier.run(run, directions.backward, options)
  if applied.failed > 0 then
    failure.raise("%s could not be reverted. Run the same command again to go on", text.count(applied.failed, "tenant"))
  end
  local audit <close> = review.audit(run, directions.backward, options)
  local result = summary.of(audit, "revert")
  result.moves = summary.of(run, "revert").moves
  if result.verdict == "rewrite" or result.verdict == "decide" then
    local note = "The old app would miss the documents listed here. Those that the new app wrote after the cut-over "
      .. "are in no plan: move them with a plan made with --reverse."
    table.insert(result.notes, 1, note)
    result.next = plan_back(run)
  end
  output.print(audit, result, options.format)
  return summary.exit_code(result)
end

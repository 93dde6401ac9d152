local applier = require("cosmid.apply.applier")
local directions = require("cosmid.apply.directions")
local document = require("cosmid.document")
local failure = require("cosmid.failure")
local fleet = require("cosmid.fleet")
local output = require("cosmid.report.output")
local review = require("cosmid.apply.review")
local run_file = require("cosmid.run.file")
local shards = require("cosmid.run.shards")
local summary = require("cosmid.report.summary")
local tenants = require("cosmid.run.tenants")
local text = require("cosmid.text")
local words = require("cosmid.commands.words")

local NEW_DOCUMENTS = "The old app would miss the documents listed here. Those that the new app wrote after the "
  .. "cut-over are in no plan: move them with a plan made with --reverse."
local SHARE = "This file is a share's copy, and reverts only its own moves. Revert each of the %d shares with its copy "
  .. "before you make a reverse plan."

---Apply never changes an export, so only live tenants have anything to revert.
---@param run cosmid.Run
---@param only? string[]
---@return string[]? names none if that is the whole of what the plan's source names
local function live_tenants(run, only)
  local all, names = tenants.all(run), {}
  for _, tenant in ipairs(fleet.pick(all, only)) do
    names[#names + 1] = not tenant.entry.file and tenant.name or nil
  end
  if not names[1] then
    failure.raise("this plan was made from an export, which apply never changes, so there is nothing to revert")
  end
  return (#names < #all or run:get("only")) and names or nil
end

---The plan that moves what the new app wrote: the run's own rules and source, the other way round.
---@param run cosmid.Run
---@param given cosmid.Options
---@return string
local function plan_back(run, given)
  local options = document.to_table(document.parse(run:get("source")))
  options.reverse, options.only = run:get("reverse") ~= 1, given.only
  options.partition = given.partition or run:get("partition")
  return words.command("plan", run:get("rules")) .. words.source(options) .. " --run back.run"
end

---@param result cosmid.Summary
---@return boolean
local function awaits_other_copies(result)
  for _, finding in ipairs(result.findings) do
    if finding.code == "moved_elsewhere" then
      return true
    end
  end
  return false
end

---@param options cosmid.Options
---@return integer
return function(options)
  local run <close> = run_file.open(options.run, "write")
  options.only = live_tenants(run, options.only)
  local applied = applier.run(run, directions.backward, options)
  if applied.failed > 0 then
    failure.raise("%s could not be reverted. Run the same command again to go on", text.count(applied.failed, "tenant"))
  end
  local audit <close> = review.audit(run, directions.backward, options)
  local result = summary.of(audit, "revert")
  result.moves = summary.of(run, "revert").moves
  local has_work, shares = result.verdict == "rewrite" or result.verdict == "decide", shards.progress(run)
  if has_work and not awaits_other_copies(result) then
    table.insert(result.notes, 1, NEW_DOCUMENTS)
    result.next = plan_back(run, options)
  end
  if shares and shares.count > 1 then
    table.insert(result.notes, 1, SHARE:format(shares.count))
  end
  output.print(audit, result, options.format)
  return summary.exit_code(result)
end

-- Prints a command's result in the format that was asked for.
local failure = require("cosmid.failure")
local progress = require("cosmid.progress")
local tally = require("cosmid.run.tally")

local output = {}

---@alias cosmid.Renderer fun(write: fun(...: string), summary: cosmid.Summary, listed: fun(): cosmid.Listed?)

---@param ... string
local function write(...)
  local ok, problem = io.stdout:write(...)
  if not ok then
    failure.raise("could not write the report: %s", problem)
  end
end

---@param run cosmid.Run
---@param summary cosmid.Summary
---@param format? string
function output.print(run, summary, format)
  local usage = progress.usage()
  summary.usage = usage.requests > 0 and usage or nil
  require("cosmid.report." .. (format or "text"))(write, summary, tally.listed(run))
end

return output

-- The program: reads the command line, runs the command, and turns what goes wrong into a message and an exit code.
local cli = require("cosmid.cli")
local failure = require("cosmid.failure")
local progress = require("cosmid.progress")

---@param arguments string[]
---@return integer
local function run(arguments)
  local options = cli.parse(arguments)
  progress.is_verbose = options.verbose
  local code = require("cosmid.commands." .. options.command)(options)
  local ok, problem = io.stdout:flush()
  return ok and code or failure.raise("could not write the result: %s", problem)
end

---@param arguments string[]
---@return integer exit code
return function(arguments)
  local ok, result = xpcall(run, failure.trace, arguments)
  progress.stop()
  if ok then
    return result
  elseif failure.is(result) then
    progress.say(tostring(result))
  else
    io.stderr:write("cosmid: ", tostring(result), "\n")
  end
  return 1
end

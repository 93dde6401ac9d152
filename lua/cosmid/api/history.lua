-- The repl's history, kept between runs in a private file.
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local progress = require("cosmid.progress")
local system = require("cosmid.native.system")

local history = {}

local KEPT_LINES = 1000

-- A run of base64 is a key or a token, and `8Q~` or the like marks an Entra ID client secret.
local SECRETS = { "accountkey", "secret", "password", "bearer", "sig=", "%dq~", ("[%w+/]"):rep(40) }

---It errs towards yes: a line that is not kept costs little.
---@param entry string
---@return boolean
local function may_hold_secret(entry)
  for _, pattern in ipairs(SECRETS) do
    if entry:lower():find(pattern) then
      return true
    end
  end
  return false
end

---Gives the editor the last lines of the file, and drops the earlier ones.
---@param path string
local function recall(path)
  if not system.stat(path) then
    failure.check(system.create_private(path))
  end
  local found = failure.check(system.stat(path))
  if not (found.is_regular and found.is_private) then
    failure.raise("%s is not a private file. Delete it, or chmod 600 it", path)
  end
  local lines = {}
  for line in files.read(path):gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  local first = math.max(1, #lines - KEPT_LINES + 1)
  for i = first, #lines do
    system.add_history(lines[i])
  end
  if first > KEPT_LINES then
    files.publish(path, function(file)
      files.write(file, table.concat(lines, "\n", first) .. "\n")
    end)
  end
end

---@return fun(entry: string) remember takes all the lines of one entry, as a key may be spread over them
function history.open()
  local file
  local problem = failure.attempt(function()
    local path = failure.check(os.getenv("HOME"), "HOME is not set") .. "/.cosmid_history"
    recall(path)
    file = files.open(path, "ab")
  end)
  if problem then
    progress.say("history is not saved: " .. problem)
  end
  return function(entry)
    for line in entry:gmatch("[^\n]*%S[^\n]*") do
      system.add_history(line)
    end
    if file and entry:find("%S") and not may_hold_secret(entry) then
      file:write(entry, "\n")
      file:flush()
    end
  end
end

return history

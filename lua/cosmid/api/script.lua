-- Calls a user's script, and turns whatever it raises into one message that starts with the script's line.
local document = require("cosmid.document")
local failure = require("cosmid.failure")

local script = {}

---The innermost line of a user's code. Its chunks are named "@path", and the embedded sources "=path".
---@return debuginfo?
local function running_line()
  for level = 1, math.maxinteger do
    local frame = debug.getinfo(level, "Sl")
    if not frame or frame.source:sub(1, 1) == "@" and frame.currentline > 0 then
      return frame
    end
  end
end

---@param problem any
---@return string
local function describe(problem)
  if type(problem) == "table" and not getmetatable(problem) then
    return (select(2, pcall(document.text, problem)))
  end
  return (tostring(problem):gsub("\nstack traceback:.*", ""):gsub(":\n\tno field package.*", ""):gsub("\n%s*", " "))
end

---@param problem any
---@return table failure
local function locate(problem)
  local located = failure.is(problem) and problem or select(2, pcall(failure.raise, "%s", describe(problem)))
  local frame = not located.is_located and running_line()
  if frame and located.message:sub(1, #frame.short_src + 1) ~= frame.short_src .. ":" then
    located.message = ("%s:%d: %s"):format(frame.short_src, frame.currentline, located.message)
  end
  located.is_located = true
  return located
end

---@param ok boolean
---@param ... any
---@return any ...
local function pass_on(ok, ...)
  if not ok then
    error(failure.is(...) and ... or locate(...), 0) -- Lua calls no handler when memory runs out
  end
  return ...
end

---@param work function
---@param ... any
---@return any ...
function script.call(work, ...)
  return pass_on(xpcall(work, locate, ...))
end

return script

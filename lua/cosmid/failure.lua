-- Failures that the user can act on. They print as one message; any other error is a bug and keeps its traceback.
local failure = {}

---@class cosmid.Failure
---@field message string
---@field is_fatal? boolean ends the whole command, and not only one tenant's work
local Failure = {}

---@param self cosmid.Failure
---@return string
function Failure.__tostring(self)
  return self.message
end

---@return string
function Failure.__concat(a, b)
  return tostring(a) .. tostring(b)
end

---A message may quote what the user wrote, and that may be a connection string in the wrong place.
---@param format string
---@param ... any
---@return string
local function compose(format, ...)
  return (format:format(...):gsub("([Aa]ccount[Kk]ey%s*=%s*[\"']?)[%w+/=]+", "%1(hidden)"))
end

---@param format string
---@param ... any
---@return any # never; it lets a caller write `value or failure.raise(...)`
function failure.raise(format, ...)
  error(setmetatable({ message = compose(format, ...) }, Failure))
end

---@param format string
---@param ... any
---@return any # never
function failure.raise_fatal(format, ...)
  error(setmetatable({ message = compose(format, ...), is_fatal = true }, Failure))
end

---Like `assert`, for calls that return nil and a message when the outside world fails them.
---@generic T
---@param value? T
---@param message? string
---@return T
function failure.check(value, message)
  if not value then
    failure.raise("%s", message)
  end
  return value
end

---@param value any
---@return boolean
function failure.is(value)
  return getmetatable(value) == Failure
end

---A message handler for `xpcall` that adds a traceback to bugs.
---@param problem any
---@return any
function failure.trace(problem)
  local needs_trace = type(problem) == "string" and not problem:find("\nstack traceback:", 1, true)
  return needs_trace and debug.traceback(problem, 2) or problem
end

---Calls `work`, and returns the message of a failure that is not fatal.
---@param work fun(...): any
---@param ... any
---@return string?
function failure.attempt(work, ...)
  local ok, problem = xpcall(work, failure.trace, ...)
  if ok then
    return nil
  elseif not failure.is(problem) or problem.is_fatal then
    error(problem, 0)
  end
  return problem.message
end

return failure

local failure = require("cosmid.failure")
local history = require("cosmid.api.history")
local pretty = require("cosmid.api.pretty")
local progress = require("cosmid.progress")
local script = require("cosmid.api.script")
local system = require("cosmid.native.system")
local text = require("cosmid.text")

---Prints text as it is, bar its control characters, and anything else indented.
---@param ... any
local function show(...)
  local shown = table.pack(...)
  for i = 1, shown.n do
    local is_text = type(shown[i]) == "string" and utf8.len(shown[i])
    shown[i] = is_text and shown[i]:gsub("[^\n\t]+", text.printable) or pretty(shown[i])
  end
  io.stdout:write(table.concat(shown, "\t"), "\n"):flush()
end

---Reads an entry as an expression if it is one. A leading `local` makes globals, which later entries can see.
---@param entry string
---@return function? chunk
---@return string? problem
---@return boolean? is_unfinished
local function compile(entry)
  local expression, expression_problem = load("return " .. entry, "@input", "t")
  local statement, problem = load(entry, "@input", "t")
  if expression or statement then
    return expression or load(entry:gsub("^(%s*)local%s", "%1"), "@input", "t") or statement
  end
  return nil, problem, ("%s\n%s\n"):format(expression_problem, problem):find("<eof>\n") ~= nil
end

---@param read_line fun(prompt: string): string?
---@return string? entry nothing at the end of input
local function read_entry(read_line)
  local entry = read_line("> ")
  while entry and select(3, compile(entry)) do
    local line = read_line(">> ")
    if not line then
      break
    end
    entry = entry .. "\n" .. line
  end
  return entry
end

---@param entry string
local function evaluate(entry)
  local results = table.pack(script.call(failure.check(compile(entry))))
  if results.n > 0 then
    script.call(show, table.unpack(results, 1, results.n))
  end
end

---@return string?
local function read_piped()
  local line = io.stdin:read("l")
  return line and (line:gsub("^\xEF\xBB\xBF", ""):gsub("\r$", ""))
end

---@return integer
return function()
  _G.cosmid, _G.print = require("cosmid"), show
  local is_interactive = system.is_terminal(io.stdin) and system.is_terminal(io.stdout)
  local remember, has_failed = is_interactive and history.open(), false
  if is_interactive then
    show(("cosmid %s, %s. Type cosmid to see its functions, and Ctrl-D to leave."):format(system.version, _VERSION))
  end
  for entry in read_entry, is_interactive and system.read_line or read_piped do
    if remember then
      remember(entry)
    end
    local ok, problem = pcall(evaluate, entry)
    if not ok then
      has_failed = true
      progress.say(tostring(problem))
    end
  end
  if is_interactive then
    show()
  end
  return has_failed and not is_interactive and 1 or 0
end

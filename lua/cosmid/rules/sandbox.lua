-- Runs users' Lua files, each in its own environment with no io or os, and under the guard's limits.
local document = require("cosmid.document")
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local guard = require("cosmid.native.guard")
local json = require("cosmid.native.json")
local progress = require("cosmid.progress")

local sandbox = {}

---The text of each file by its path. Loading fills it, and a run file keeps it.
---@alias cosmid.Sources table<string, string>

---@param ... any
local function print_to_log(...)
  local words = table.pack(...)
  for i = 1, words.n do
    words[i] = tostring(words[i])
  end
  progress.say(table.concat(words, "  ")) -- standard output is for results
end

---@param value table
---@param metatable? table
---@return table
local function set_metatable(value, metatable)
  if type(metatable) == "table" and rawget(metatable, "__gc") then
    error("rule files cannot use __gc", 2) -- it would run outside the guard
  end
  return setmetatable(value, metatable)
end

---@param params table
---@return table
local function new_environment(params)
  local environment = {
    params = params,
    null = document.null,
    array = document.array,
    number = document.number,
    type = document.type,
    next = document.next,
    print = print_to_log,
    setmetatable = set_metatable,
  }
  for name in ("assert error ipairs pairs pcall select tonumber tostring"):gmatch("%S+") do
    environment[name] = _G[name]
  end
  for _, name in ipairs({ "math", "string", "table", "utf8" }) do
    environment[name] = {}
    for key, value in pairs(_G[name]) do
      environment[name][key] = value
    end
  end
  environment._G = environment
  return environment
end

---Runs a file, and those that it requires from its own folder.
---@param path string
---@param params table
---@param sources cosmid.Sources files that are in it are not read again
---@return any
function sandbox.run(path, params, sources)
  local loaded = {}
  local function run_file(file)
    sources[file] = sources[file] or files.read(file)
    if sources[file]:find("^\xFF\xFE") or sources[file]:find("^\xFE\xFF") then
      error(file .. " is saved as UTF-16; save it as UTF-8", 0)
    end
    local environment = new_environment(params)
    function environment.require(name)
      local relative = type(name) == "string" and name:find("^[%w_][%w_./-]*$") and name:gsub("%.", "/")
      if not relative then
        error("require takes the name of a file beside this one, without .lua", 2)
      end
      local required = files.join(files.folder(file), relative .. ".lua")
      if loaded[required] == false then
        error(("%s requires itself"):format(required), 2)
      elseif loaded[required] == nil then
        loaded[required] = false
        loaded[required] = run_file(required) or true
      end
      return loaded[required]
    end
    local chunk, problem = load(sources[file]:gsub("^\xEF\xBB\xBF", ""), "@" .. file, "t", environment)
    return (chunk or error(problem, 0))()
  end
  local ok, result = guard.call(("cosmid: %s never ends\n"):format(path), run_file, path)
  if not ok then
    failure.raise("%s", (result:find(":%d+:") or result:find(path, 1, true)) and result or path .. ": " .. result)
  end
  return result
end

---Wraps a rule's function, so that its error names the rule's line and the document.
---@param label string such as "OrderLine.transform"
---@param hook function
---@param finish fun(result: any, doc: cosmid.Document, other?: cosmid.Document): any checks and converts the result
---@return fun(doc: cosmid.Document, other?: cosmid.Document): any
function sandbox.wrap(label, hook, finish)
  local info = debug.getinfo(hook, "S")
  local place = ("%s:%d"):format(info.short_src, info.linedefined)
  local last_words = ("cosmid: %s: %s was stopped because it never ends\n"):format(place, label)
  local function call(doc, other)
    return finish(hook(doc, other), doc, other)
  end
  return function(doc, other)
    document.forget_spellings()
    local ok, result = guard.call(last_words, call, doc, other)
    if not ok then
      local located = result:find("^[^\n]-:%d+:") and result or place .. ": " .. result
      failure.raise("%s (in %s, for the document %s)", located, label, json.raw(doc, "id") or "with no id")
    end
    document.reset(doc)
    return result
  end
end

return sandbox

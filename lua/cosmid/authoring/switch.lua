-- Whether the switch is on for a project, from the files that a build reads, and how to turn it on.
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local msbuild = require("cosmid.authoring.msbuild")
local runtimeconfig = require("cosmid.authoring.runtimeconfig")
local system = require("cosmid.native.system")
local text = require("cosmid.text")
local text_file = require("cosmid.authoring.text_file")

local switch = {}

---A value in a file, and the bytes that it takes.
---@class cosmid.Setting
---@field text string
---@field from? integer
---@field to integer

---@class cosmid.SwitchEntry
---@field action "add"|"update"|"remove"
---@field line integer
---@field value? cosmid.Setting
---@field is_conditional? boolean

---@class cosmid.SwitchState
---@field is_on boolean in every build
---@field why string

local PROJECT = "%.%a%aproj$"

-- What a folder stands for: the files of the first of these kinds that it has.
local KINDS = { PROJECT, "runtimeconfig%.json$", "^directory%.build%.props$", "^runtimeconfig%.template%.json$" }

---@param path string a file or a folder
---@return string[]
function switch.files(path)
  if not failure.check(system.stat(path)).is_folder then
    return { path }
  end
  local names = failure.check(system.list(path))
  table.sort(names)
  for _, kind in ipairs(KINDS) do
    local found = {}
    for _, name in ipairs(names) do
      found[#found + 1] = name:lower():find(kind) and files.join((path:gsub("(.)/+$", "%1")), name) or nil
    end
    if found[1] then
      return found
    end
  end
  return (failure.raise("%s has no project file, Directory.Build.props or runtimeconfig.json", path))
end

---@param path string
---@return table
local function syntax_of(path)
  return path:lower():find("%.json$") and runtimeconfig or msbuild
end

---@param folder string
---@param name string
---@return string? path in that folder or the nearest above it, as MSBuild looks
local function nearest(folder, name)
  local path = files.join(folder:gsub("/$", ""), name)
  if system.stat(path) then
    return path
  end
  return folder ~= "/" and nearest(files.folder(folder), name) or nil
end

---The MSBuild files that decide for this one, in the order in which a build reads them.
---@param path string
---@return string[]
local function chain_of(path)
  if not path:lower():find(PROJECT) then
    return { path }
  end
  local folder, chain = failure.check(system.real_path(files.folder(path))), {}
  chain[#chain + 1] = nearest(folder, "Directory.Build.props")
  chain[#chain + 1] = path
  chain[#chain + 1] = nearest(folder, "Directory.Build.targets")
  return chain
end

---@param before? cosmid.SwitchState none while the option is not there
---@param entry cosmid.SwitchEntry
---@param place string where the entry is
---@return cosmid.SwitchState?
local function after_entry(before, entry, place)
  local value = entry.value and entry.value.text or ""
  local is_true = value:lower():find("^%s*true%s*$") ~= nil
  if entry.action == "update" and not before then
    return nil
  elseif entry.is_conditional and is_true then
    return before and before.is_on and before or { is_on = false, why = place .. " sets it only under a condition" }
  elseif entry.is_conditional then
    return { is_on = false, why = place .. " turns it off under a condition" }
  elseif entry.action == "remove" then
    return nil
  elseif value:find("[$@%%]%(") then
    return { is_on = false, why = ("%s sets it to %s, which only a build can work out"):format(place, value) }
  end
  return { is_on = is_true, why = ("%s sets it to %q"):format(place, text.shorten(value, 40)) }
end

---@param path string
---@param content? string in place of what the file holds
---@return cosmid.SwitchState
function switch.state(path, content)
  local state
  for _, file in ipairs(chain_of(path)) do
    for _, entry in ipairs(syntax_of(file).entries(file == path and content or text_file.read(file), file)) do
      state = after_entry(state, entry, "line " .. entry.line .. (file == path and "" or " of " .. file))
    end
  end
  local template = files.join(files.folder(path), "runtimeconfig.template.json")
  if not state and path:lower():find(PROJECT) and system.stat(template) then
    state = switch.state(template) -- a project's items override its template
    state.why = ("in %s, %s"):format(template, state.why)
  end
  return state or { is_on = false, why = "nothing sets it" }
end

---@param path string
---@return boolean has_changed
function switch.set(path)
  local content, mark = text_file.read(path)
  local state = switch.state(path, content)
  if state.is_on then
    return false
  end
  for _, edited in ipairs(syntax_of(path).edits(content, path)) do
    state = switch.state(path, edited)
    if state.is_on then
      text_file.replace(path, edited, mark)
      return true
    end
  end
  return (failure.raise("%s is unchanged, as the switch would still be off: %s", path, state.why))
end

return switch

-- The switch in an MSBuild file. The XML is only located, never rewritten, so an edit leaves every other byte alone.
local failure = require("cosmid.failure")
local formats = require("cosmid.ef.formats")
local text_file = require("cosmid.authoring.text_file")

local msbuild = {}

---@class cosmid.Element
---@field name string in lower case
---@field at integer where its tag opens
---@field inner integer where its content starts
---@field close_at? integer where its end tag opens; none for `<Empty />`
---@field attributes table<string, cosmid.Setting> by name in lower case
---@field children cosmid.Element[]

local SKIPPED = { ["<!--"] = "-->", ["<![CDATA["] = "]]>", ["<?"] = "?>" }

---@param content string
---@param at integer
---@return integer? after the comment, CDATA or instruction that starts here
local function skip_aside(content, at)
  for opening, closing in pairs(SKIPPED) do
    if content:sub(at, at + #opening - 1) == opening then
      local _, last = content:find(closing, at + #opening, true)
      return last and last + 1
    end
  end
  return nil
end

---@param content string
---@param at integer
---@return cosmid.Element?
---@return boolean? is_open
local function read_tag(content, at)
  local name, position = content:match("^<([^%s<>/!?=]+)()", at)
  if not name then
    return nil
  end
  local element = { name = name:lower(), at = at, attributes = {}, children = {} }
  while true do
    local attribute, _, from, value, after = content:match("^%s+([^%s<>/=]+)%s*=%s*([\"'])()(.-)%2()", position)
    if not attribute then
      break
    end
    element.attributes[attribute:lower()], position = { text = value, from = from, to = after - 2 }, after
  end
  local slash, inner = content:match("^%s*(/?)>()", position)
  element.inner = inner
  return inner and element, slash == ""
end

---@param content string
---@param path string
---@return cosmid.Element project
local function parse(content, path)
  local open, at = { { children = {} } }, content:find("<", 1, true)
  while at do
    local parent = open[#open]
    local closed, after = content:match("^</([^%s<>]+)%s*>()", at)
    local element, is_open = read_tag(content, at)
    if closed and closed:lower() == parent.name then
      parent.close_at, open[#open] = at, nil
    elseif element then
      table.insert(parent.children, element)
      after, open[#open + 1] = element.inner, is_open and element or nil
    else
      after = skip_aside(content, at)
        or failure.raise("%s: line %d: the XML is not well formed", path, text_file.line_at(content, at))
    end
    at = content:find("<", after, true)
  end
  local roots = open[1].children
  if open[2] then
    failure.raise("%s: line %d: this element is never closed", path, text_file.line_at(content, open[#open].at))
  elseif #roots ~= 1 or roots[1].name ~= "project" then
    failure.raise("%s is no project file, Directory.Build.props or runtimeconfig.json", path)
  end
  return roots[1]
end

---@param list? cosmid.Setting
---@return boolean
local function names_switch(list)
  for name in (list and list.text or ""):gmatch("[^;%s]+") do
    if name == formats.SWITCH then
      return true
    end
  end
  return false
end

---A wildcard, an item list or a property may stand for the switch, so one that takes items away counts against it.
---@param list? cosmid.Setting
---@return boolean
local function may_name_switch(list)
  for name in (list and list.text or ""):gmatch("[^;%s]+") do
    local pattern = name:gsub("%p", { ["*"] = ".*", ["?"] = "." }):gsub("[][()%%+^$-]", "%%%0")
    if name:find("[$@]%(") or formats.SWITCH:find("^" .. pattern .. "$") then
      return true
    end
  end
  return false
end

---@param element cosmid.Element
---@return boolean
local function is_conditional(element)
  local condition = element.attributes.condition
  return condition and condition.text:find("%S") ~= nil or element.name == "choose" or element.name == "target"
end

---@param content string
---@param item cosmid.Element
---@return cosmid.Setting?
---@return boolean is_conditional
local function value_of(content, item)
  local value, has_condition = item.attributes.value, false ---@type cosmid.Setting?, boolean
  for _, child in ipairs(item.children) do
    if child.name == "value" then
      local last = (child.close_at or child.inner) - 1
      value = child.close_at and { text = content:sub(child.inner, last), from = child.inner, to = last }
      has_condition = has_condition or is_conditional(child)
    end
  end
  return value, has_condition
end

---@param content string
---@param item cosmid.Element
---@return cosmid.SwitchEntry?
local function entry_of(content, item)
  local value, has_condition = value_of(content, item)
  local entry = { line = text_file.line_at(content, item.at), is_conditional = has_condition, value = value }
  if may_name_switch(item.attributes.remove) then
    entry.action, entry.value = "remove", nil
  elseif names_switch(item.attributes.update) and value then
    entry.action = "update"
  elseif names_switch(item.attributes.include) and not may_name_switch(item.attributes.exclude) then
    entry.action = "add"
  end
  if value and item.attributes.include and item.attributes.include.text:find(";") then
    value.from = nil -- other options share it, so it is not ours to edit
  end
  return entry.action and entry
end

---@param content string
---@param path string
---@return cosmid.SwitchEntry[]
function msbuild.entries(content, path)
  local entries = {}
  local function walk(parent, has_condition)
    for _, element in ipairs(parent.children) do
      local is_item = parent.name == "itemgroup" and element.name == "runtimehostconfigurationoption"
      local entry = is_item and entry_of(content, element)
      if entry then
        entry.is_conditional = entry.is_conditional or has_condition or is_conditional(element)
        entries[#entries + 1] = entry
      elseif element.name ~= "projectextensions" then
        walk(element, has_condition or is_conditional(element))
      end
    end
  end
  walk(parse(content, path), false)
  return entries
end

---@param content string
---@param path string
---@param replaces boolean whether to take earlier entries out of force
---@return string
local function add_item_group(content, path, replaces)
  local project, newline, step = parse(content, path), text_file.style(content)
  local item = step:rep(2) .. '<RuntimeHostConfigurationOption %s="' .. formats.SWITCH .. '"%s />' .. newline
  local group = table.concat({
    step .. "<ItemGroup>" .. newline,
    replaces and item:format("Remove", "") or "",
    item:format("Include", ' Value="true"'),
    step .. "</ItemGroup>" .. newline,
  })
  if not project.close_at then
    return content:sub(1, project.inner - 3) .. ">" .. newline .. group .. "</Project>" .. content:sub(project.inner)
  end
  local at = project.close_at --[[@as integer]]
  while content:find("^[ \t]", at - 1) do
    at = at - 1
  end
  local starts_line = content:sub(at - 1, at - 1) == "\n"
  return content:sub(1, at - 1) .. (starts_line and "" or newline) .. group .. content:sub(at)
end

---@param content string
---@param path string
---@return string[] edits texts that may turn the switch on, the smallest change first
function msbuild.edits(content, path)
  local entries = msbuild.entries(content, path)
  local last, edits = entries[#entries], {}
  if last and not last.is_conditional and last.value and last.value.from and not last.value.text:find("[$@%%]%(") then
    edits[1] = content:sub(1, last.value.from - 1) .. "true" .. content:sub(last.value.to + 1)
  end
  edits[#edits + 1] = add_item_group(content, path, last ~= nil)
  return edits
end

return msbuild

-- The switch in runtimeconfig.json or its template. .NET allows comments in both, and an edit must keep them.
local failure = require("cosmid.failure")
local formats = require("cosmid.ef.formats")
local json = require("cosmid.native.json")
local text_file = require("cosmid.authoring.text_file")

local runtimeconfig = {}

---A text of the same length in which comments are spaces and strings hold only `x`, so that patterns can match it.
---@param content string
---@return string
local function masked(content)
  local pieces, at = {}, 1
  while at <= #content do
    local piece = content:match("^//[^\n]*", at) or content:match("^/%*.-%*/", at)
    if piece then
      piece = (" "):rep(#piece)
    elseif content:sub(at, at) == '"' then
      local last = content:find('["\\]', at + 1)
      while last and content:sub(last, last) == "\\" do
        last = content:find('["\\]', last + 2)
      end
      piece = last and '"' .. ("x"):rep(last - at - 1) .. '"' or content:sub(at)
    end
    pieces[#pieces + 1] = piece or content:match('^.[^"/]*', at)
    at = at + #pieces[#pieces]
  end
  return table.concat(pieces)
end

---@param content string
---@param mask string
---@param object integer where it opens
---@param name string
---@return cosmid.Setting? the last member of that name
local function member(content, mask, object, name)
  local found
  local key, key_end, from = mask:match('^{%s*()"x*"()%s*:%s*()', object)
  while key do
    local value = mask:match("^%b{}", from) or mask:match("^%b[]", from) or mask:match("^[^,}%s]+", from)
    if json.parse(content:sub(key, key_end - 1)) == name then
      found = { text = content:sub(from, from + #value - 1), from = from, to = from + #value - 1 }
    end
    key, key_end, from = mask:match('^%s*,%s*()"x*"()%s*:%s*()', from + #value)
  end
  return found
end

---Follows the names that lead to the switch as far as they go.
---@param content string
---@param path string
---@return cosmid.Setting value the switch's, or else the innermost object on the way
---@return string[] missing names
---@return string mask
local function locate(content, path)
  local mask = masked(content)
  local parsed, problem = json.parse(mask)
  if json.kind(parsed) ~= "object" then
    failure.raise("%s is not a JSON object%s", path, parsed == nil and ": " .. problem or "")
  end
  local names, value = { "runtimeOptions", "configProperties", formats.SWITCH }, {}
  value.from, value.to = mask:find("%b{}")
  if path:lower():find("%.template%.json$") then
    table.remove(names, 1) -- a template is the content of runtimeOptions
  elseif not path:lower():find("runtimeconfig") and not member(content, mask, value.from, names[1]) then
    failure.raise("%s is no runtimeconfig.json: .NET does not read the switch from it", path)
  end
  while names[1] do
    local inner = member(content, mask, value.from, names[1])
    if not inner then
      break
    elseif names[2] and inner.text:sub(1, 1) ~= "{" then
      failure.raise("%s: line %d: %s is not an object", path, text_file.line_at(content, inner.from), names[1])
    end
    value = inner
    table.remove(names, 1)
  end
  return value, names, mask
end

---@param content string
---@param path string
---@return cosmid.SwitchEntry[]
function runtimeconfig.entries(content, path)
  local value, missing = locate(content, path)
  if missing[1] then
    return {}
  end
  value.text = value.text:match('^"(.*)"$') or value.text
  return { { action = "add", line = text_file.line_at(content, value.from), value = value } }
end

---@param content string
---@param path string
---@return string[] edits as for MSBuild files
function runtimeconfig.edits(content, path)
  local value, missing, mask = locate(content, path)
  if not missing[1] then
    return { content:sub(1, value.from - 1) .. "true" .. content:sub(value.to + 1) }
  end
  local newline, step = text_file.style(content)
  local margin = newline .. (content:sub(1, value.from):match(".*\n([ \t]*)") or "")
  if not content:sub(value.from, value.to):find("\n") and mask:find("^{%s*[^%s}]", value.from) then
    margin, step = "", "" -- an object on one line stays on one line
  end
  local added = "true"
  for i = #missing, 1, -1 do
    added = ("%s%s%s: %s"):format(margin, step:rep(i), json.quote(missing[i]), added)
    added = i > 1 and "{" .. added .. margin .. step:rep(i - 1) .. "}" or added
  end
  if not mask:find("^{%s*}", value.from) then
    added = added .. ","
  elseif not content:sub(value.from, value.to):find("\n") then
    added = added .. margin
  end
  return { content:sub(1, value.from) .. added .. content:sub(value.from + 1) }
end

return runtimeconfig

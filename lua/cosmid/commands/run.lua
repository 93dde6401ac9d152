local failure = require("cosmid.failure")
local files = require("cosmid.files")
local script = require("cosmid.api.script")

---@param path string
---@return function
local function load_script(path)
  local source = files.read(path)
  if source:find("^\xFF\xFE") or source:find("^\xFE\xFF") then
    failure.raise("%s is saved as UTF-16; save it as UTF-8", path)
  end
  source = source:gsub("^\xEF\xBB\xBF", ""):gsub("^#!", "--")
  return failure.check(load(source, "@" .. path, "t"))
end

---@param options { script: string, arguments: string[] }
---@return integer
return function(options)
  package.path = ("%s/?.lua;%s"):format(files.folder(options.script), package.path)
  _G.arg = { [0] = options.script, table.unpack(options.arguments) }
  _G.cosmid = require("cosmid")
  local result = script.call(load_script(options.script), table.unpack(options.arguments))
  if math.type(result) ~= "integer" then
    return result == false and 1 or 0
  elseif result < 0 or result > 255 then -- the system would take 256 for success
    failure.raise("%s returned %d, and an exit code is from 0 to 255", options.script, result)
  end
  return result
end

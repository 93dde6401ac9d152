local failure = require("cosmid.failure")
local files = require("cosmid.files")

---@param options { script: string, arguments: string[] }
---@return integer
return function(options)
  package.path = ("%s/?.lua;%s"):format(files.folder(options.script), package.path)
  _G.arg = { [0] = options.script, table.unpack(options.arguments) }
  local result = failure.check(loadfile(options.script, "t"))(table.unpack(options.arguments))
  return math.type(result) == "integer" and result or 0
end

local failure = require("cosmid.failure")
local formats = require("cosmid.ef.formats")
local schema = require("cosmid.schema")

---@param options { ef: string, switch: boolean?, parts: string[] }
---@return integer
return function(options)
  local name = "ef" .. options.ef:gsub("^ef", ""):gsub("%.%d+$", "") .. (options.switch and "+switch" or "")
  schema.value("--ef", name, formats.NAMES)
  if #options.parts > 32 then
    failure.raise("an id has at most 32 parts")
  end
  print(formats.join(formats.by_name[name], options.parts))
  return 0
end

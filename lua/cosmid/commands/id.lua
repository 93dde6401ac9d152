local failure = require("cosmid.failure")
local formats = require("cosmid.ef.formats")
local schema = require("cosmid.schema")

local MAX_PARTS = 32 -- the codec's

---@param options { ef: string, switch: boolean?, parts: string[] }
---@return integer
return function(options)
  local name = "ef" .. options.ef:gsub("^ef", ""):gsub("%.[%d.]+", "") -- ids never change within a major version
  schema.value("--ef", name, formats.NAMES)
  if options.switch and formats.by_name[name].major ~= 11 then
    failure.raise("--switch: only EF 11 has the switch")
  elseif #options.parts > MAX_PARTS then
    failure.raise("an id has at most %d parts", MAX_PARTS)
  end
  print(formats.join(formats.by_name[options.switch and "ef11+switch" or name], options.parts))
  return 0
end

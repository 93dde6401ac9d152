local failure = require("cosmid.failure")
local switch = require("cosmid.authoring.switch")
local text = require("cosmid.text")

---@param options { path: string, set: boolean? }
---@return integer
return function(options)
  local paths = switch.files(options.path)
  if options.set and paths[2] then
    failure.raise("name the one to change: %s", table.concat(paths, ", "))
  end
  for _, path in ipairs(paths) do
    local has_changed = options.set and switch.set(path)
    local state = switch.state(path)
    local word = has_changed and "now on" or state.is_on and "on" or "off"
    print(text.printable(("The switch is %s for %s: %s."):format(word, path, state.why)))
  end
  return 0
end

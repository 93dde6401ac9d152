local files = require("cosmid.files")
local model = require("cosmid.rules.model")
local theory = require("cosmid.authoring.theory")

---@param options cosmid.Options
---@return integer
return function(options)
  files.write(io.stdout, theory.of(model.load(options.rules, { params = options.params })))
  return 0
end

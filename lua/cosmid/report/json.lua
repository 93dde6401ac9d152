-- `--format json`: the summary.
local document = require("cosmid.document")

---@type cosmid.Renderer
return function(write, summary)
  write(document.text(summary), "\n")
end

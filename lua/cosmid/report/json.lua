-- `--format json`: the summary.
local document = require("cosmid.document")
local text = require("cosmid.text")

---@type cosmid.Renderer
return function(write, summary)
  write(text.printable(document.text(summary)), "\n")
end

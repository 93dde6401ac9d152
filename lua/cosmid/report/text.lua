-- `--format text`.
---@type cosmid.Renderer
return function(write, summary)
  for _, app in ipairs(summary.apps) do
    write(app.headline, "\n")
  end
end

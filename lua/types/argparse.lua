---@meta argparse
-- A parser's properties are chained setters that argparse generates, so it is typed as a plain table.

---@param name string
---@param description? string
---@return table parser
return function(name, description) end

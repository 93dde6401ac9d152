-- One tenant's changes to the shared rules. Name this file in that tenant's entry: rules = "tenant_override.lua".

---@type cosmid.Rules
local rules = require("rewrite")

-- This tenant has slashes in its SKUs. Its entry may say what takes their place: params = { separator = "." }.
rules.entities.OrderLine.transform = function(line)
  line.Sku = line.Sku:gsub("/", { ["/"] = params.separator or "_" })
end

rules.entities.OrderLine.examples = {
  {
    document = { id = "o-1|shoes^2Fred", ["$type"] = "OrderLine", TenantId = "t1", OrderId = "o-1", Sku = "shoes/red" },
    status = "rewrite",
    new_id = "o-1|shoes_red",
  },
}

return rules

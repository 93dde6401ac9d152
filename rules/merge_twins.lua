-- The upgraded app missed a line and added it again, so one key has two documents. Merge them in one atomic batch.

---@type cosmid.Rules
return {
  from = "ef10",
  to = "ef11",
  connection_mode = "direct",
  entities = {
    OrderLine = {
      container = "Orders",
      key = { "TenantId", "OrderId", "Sku" },
      partition_key = { "TenantId" },
      resolve = function(old, twin)
        if old.Price ~= twin.Price then
          return nil -- a person must decide
        end
        twin.Quantity = twin.Quantity + old.Quantity
        return twin
      end,
      examples = {
        {
          name = "with no twin, it just moves",
          document = { id = "o-1|what^3F", ["$type"] = "OrderLine", TenantId = "t1", OrderId = "o-1", Sku = "what?" },
          status = "rewrite",
          new_id = "o-1|what?",
        },
      },
    },
  },
}

-- The switch holds for a whole process, so two policies need two apps. Each app gets its own verdict.

---@type cosmid.Rules
return {
  from = "ef10",
  to = "ef11",
  connection_mode = "direct",
  entities = {
    OrderLine = {
      app = "shop",
      policy = "rewrite",
      container = "Orders",
      key = { "TenantId", "OrderId", "Sku" },
      partition_key = { "TenantId" },
      examples = {
        {
          document = { id = "o-1|what^3F", ["$type"] = "OrderLine", TenantId = "t1", OrderId = "o-1", Sku = "what?" },
          status = "rewrite",
          new_id = "o-1|what?",
        },
      },
    },
    Attachment = {
      app = "archive",
      policy = "switch", -- its paths are full of slashes
      container = "Orders",
      key = { "TenantId", "OrderId", "Path" },
      partition_key = { "TenantId" },
      examples = {
        {
          document = {
            id = "o-1|scans^2F1.pdf",
            ["$type"] = "Attachment",
            TenantId = "t1",
            OrderId = "o-1",
            Path = "scans/1.pdf",
          },
          status = "kept",
        },
      },
    },
  },
}

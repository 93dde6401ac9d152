-- From EF 8, every id changes: the type leaves it, Discriminator becomes $type, and a lone string key becomes the id.

---@type cosmid.Rules
return {
  from = "ef8",
  to = "ef11",
  connection_mode = "direct",
  entities = {
    Order = {
      container = "Orders",
      key = { "TenantId", "Id" },
      partition_key = { "TenantId" },
      examples = {
        {
          document = { id = "Order|o-1", Discriminator = "Order", TenantId = "t1", Id = "o-1" },
          status = "rewrite",
          new_id = "o-1",
        },
      },
    },
    OrderLine = {
      container = "Orders",
      key = { "TenantId", "OrderId", "Sku" },
      partition_key = { "TenantId" },
      examples = {
        {
          document = {
            id = "OrderLine|o-1|what^3F",
            Discriminator = "OrderLine",
            TenantId = "t1",
            OrderId = "o-1",
            Sku = "what?",
          },
          status = "rewrite",
          new_id = "o-1|what?",
        },
      },
    },
  },
}

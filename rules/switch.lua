-- Keep the old escaping, with the switch on in the app. Only ids that EF 11 wrote before the switch was set will move.

---@type cosmid.Rules
return {
  from = "ef10",
  to = "ef11",
  entities = {
    Order = { container = "Orders", key = { "TenantId", "Id" }, partition_key = { "TenantId" }, policy = "switch" },
    OrderLine = {
      container = "Orders",
      key = { "TenantId", "OrderId", "Sku" },
      partition_key = { "TenantId" },
      policy = "switch",
      examples = {
        {
          document = '{"id":"o-1|shoes^2Fred","$type":"OrderLine","TenantId":"t1","OrderId":"o-1","Sku":"shoes/red"}',
          status = "kept",
        },
        {
          name = "written without the switch",
          document = '{"id":"o-1|shoes/red","$type":"OrderLine","TenantId":"t1","OrderId":"o-1","Sku":"shoes/red"}',
          status = "rewrite",
          new_id = "o-1|shoes^2Fred",
        },
      },
    },
  },
}

-- The plain case: move each document to the id that EF 11 writes for its key.

---@type cosmid.Rules
return {
  from = "ef10",
  to = "ef11",
  connection_mode = "direct", -- EF's default; without it, a new id with # or a final ? is blocked
  entities = {
    Order = { container = "Orders", key = { "TenantId", "Id" }, partition_key = { "TenantId" } },
    OrderLine = {
      container = "Orders",
      key = { "TenantId", "OrderId", "Sku" }, -- the whole primary key, in order
      partition_key = { "TenantId" },
      examples = {
        {
          document = '{"id":"o-1|gift^23card","$type":"OrderLine","TenantId":"t1","OrderId":"o-1","Sku":"gift#card"}',
          status = "rewrite",
          new_id = "o-1|gift#card",
        },
        {
          name = "no id may hold a slash",
          document = '{"id":"o-1|shoes^2Fred","$type":"OrderLine","TenantId":"t1","OrderId":"o-1","Sku":"shoes/red"}',
          status = "blocked",
        },
        {
          name = "a key that only looks escaped",
          document = '{"id":"o-1|shoes^2Fred","$type":"OrderLine","TenantId":"t1","OrderId":"o-1","Sku":"shoes^2Fred"}',
          status = "ok",
        },
      },
    },
  },
}

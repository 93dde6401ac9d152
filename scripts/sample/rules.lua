-- The sample shop's EF model.
return {
  from = "ef10",
  to = "ef11",
  connection_mode = "direct",
  entities = {
    Order = { container = "Orders", key = { "TenantId", "Id" }, partition_key = { "TenantId" } },
    OrderLine = { container = "Orders", key = { "TenantId", "OrderId", "Sku" }, partition_key = { "TenantId" } },
  },
}

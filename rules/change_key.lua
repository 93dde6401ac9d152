-- Change the key `shoes/red` to `shoes-red`, in the product and in everything that refers to it.

local function fix_sku(holder)
  holder.Sku = holder.Sku:gsub("/", "-")
end

---@type cosmid.Rules
return {
  from = "ef10",
  to = "ef11",
  connection_mode = "direct",
  entities = {
    Product = {
      container = "Orders",
      key = { "TenantId", "Catalog", "Sku" },
      partition_key = { "TenantId" },
      transform = fix_sku,
      examples = {
        {
          document = '{"id":"main|shoes^2Fred","$type":"Product","TenantId":"t1","Catalog":"main","Sku":"shoes/red"}',
          status = "rewrite",
          new_id = "main|shoes-red",
        },
      },
    },
    OrderLine = {
      container = "Orders",
      key = { "TenantId", "OrderId", "Sku" },
      partition_key = { "TenantId" },
      transform = fix_sku,
      examples = {
        {
          document = '{"id":"o-1|shoes^2Fred","$type":"OrderLine","TenantId":"t1","OrderId":"o-1","Sku":"shoes/red"}',
          status = "rewrite",
          new_id = "o-1|shoes-red",
        },
      },
    },
    -- A basket keeps its id, and only its body is replaced.
    Basket = {
      container = "Orders",
      key = { "TenantId", "Id" },
      partition_key = { "TenantId" },
      transform = function(basket)
        for _, item in ipairs(basket.Items) do
          fix_sku(item)
        end
      end,
      examples = {
        {
          document = { id = "b-1", ["$type"] = "Basket", TenantId = "t1", Items = { { Sku = "shoes/red" } } },
          status = "rewrite",
          new_id = "b-1",
        },
      },
    },
  },
}

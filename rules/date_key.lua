-- EF writes a DateOnly key in the app's culture, so most put a slash in every id. Such an app needs the switch.

---@type cosmid.Rules
return {
  from = "ef10",
  to = "ef11",
  entities = {
    DailyTotal = {
      container = "Orders",
      key = { "TenantId", "Shop", { "Day", type = "DateOnly" } }, -- the type says to take this part from the stored id
      partition_key = { "TenantId" },
      policy = "switch",
      examples = {
        {
          name = "en-US",
          document = '{"id":"s-1|9^2F30^2F2026","$type":"DailyTotal","TenantId":"t1","Shop":"s-1","Day":"2026-09-30"}',
          status = "kept",
        },
        {
          name = "de-DE",
          document = '{"id":"s-1|30.09.2026","$type":"DailyTotal","TenantId":"t1","Shop":"s-1","Day":"2026-09-30"}',
          status = "ok",
        },
      },
    },
  },
}

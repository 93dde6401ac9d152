-- What the breadth benchmark asks of the Lua API: api.lua query|batch COUNT
local cosmid = require("cosmid")

local call, count = arg[1], math.tointeger(arg[2])
local orders, done = cosmid.database("shop"):container("Orders"), 0

if call == "query" then
  for doc in orders:query("SELECT * FROM c") do
    done = done + (doc.Quantity > 0 and 1 or 0)
  end
else
  local batches = {}
  for n = 1, count do
    local i = (n - 1) // 50 + 1
    batches[i] = batches[i] or {}
    table.insert(batches[i], { create = { id = "new-" .. n, TenantId = "t" .. i, Note = ("x"):rep(800) } })
  end
  cosmid.each(batches, 64, function(operations)
    orders:batch(operations)
    done = done + #operations
  end)
end
assert(done == count)

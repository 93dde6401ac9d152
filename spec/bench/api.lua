-- What the breadth benchmark asks of the Lua API: api.lua query|batch COUNT
local cosmid = require("cosmid")

local call, count = arg[1], math.tointeger(arg[2])
local orders, done = cosmid.database("shop"):container("Orders"), 0

if call == "query" then
  for doc in orders:query("SELECT * FROM c") do
    done = done + (doc.Quantity > 0 and 1 or 0)
  end
else
  local partitions = {}
  for i = 1, count // 50 do
    partitions[i] = "t" .. i
  end
  cosmid.each(partitions, 64, function(tenant)
    local operations = {}
    for n = 1, 50 do
      operations[n] = { create = { id = "new-" .. n, TenantId = tenant, Note = ("x"):rep(800) } }
    end
    orders:batch(operations)
    done = done + #operations
  end)
end
assert(done == count)

-- What scripts/demo shows: the sample shop's migration on the simulator, in a scratch folder.
package.path = "./?.lua;" .. package.path
local files = require("cosmid.files")
local uv = require("luv")
local world = require("spec.support.world")

local STEPS = {
  { "audit rules.lua --database shop", exit = 2 },
  { "plan rules.lua --database shop --run migration.run", exit = 0 },
  { "apply migration.run", exit = 0 },
  { "verify migration.run", exit = 0 },
}

local w <close> = world.live(nil, { throughput = 10000 })
w.sim:load_file("shop", "Orders", "scripts/sample/shop.jsonl")
w:write("rules.lua", files.read("scripts/sample/rules.lua"))
uv.os_setenv("COSMOS_CONNECTION_STRING", w.sim.connection_string)
uv.os_setenv("PATH", files.folder(world.executable) .. ":" .. os.getenv("PATH"))
uv.os_setenv("no_proxy", "127.0.0.1")
assert(uv.chdir(w.folder))

print("The simulator holds scripts/sample/shop.jsonl. The rules are scripts/sample/rules.lua.")
for _, step in ipairs(STEPS) do
  print("\n$ cosmid " .. step[1])
  io.stdout:flush()
  local _, _, code = os.execute("cosmid " .. step[1])
  if code ~= step.exit then
    io.stderr:write(("demo: expected exit %d, got %d\n"):format(step.exit, code))
    return 1
  end
end

-- Plays many seeds of the fault test, and prints what they met. scripts/faults runs this.
package.path = "./?.lua;" .. package.path
local trial = require("spec.faults.trial")

local count, first = math.tointeger(tonumber(arg[1] or 500)), math.tointeger(tonumber(arg[2] or 1))
if not (count and first and count > 0) then
  io.stderr:write("usage: scripts/faults [SEEDS [FIRST]]\n")
  return 1
end

local counts, failed = {}, 0
for seed = first, first + count - 1 do
  local problem = trial.run(seed, counts)
  if problem then
    failed = failed + 1
    print(problem .. "\n")
    io.stdout:flush()
  end
end

local names = {}
for name in pairs(counts) do
  table.insert(names, name)
end
table.sort(names)
for _, name in ipairs(names) do
  print(("%8d %s"):format(counts[name], name))
end
print(("%d seeds, %d failed"):format(count, failed))
return failed == 0 and 0 or 1

-- Runs and times whole processes, and prints the figures as Markdown tables.
local uv = require("luv")

local harness = {}

harness.PEERS = uv.cwd() .. "/spec/bench/peers/"

-- Runs a command (a list, with env and stdin as World:start takes them) under GNU time.
-- Returns { wall, cpu } in seconds, { memory } in MB, and { out }.
function harness.measure(w, command, expected_code)
  local timed = { "-q", "-o", w:path("time.txt"), "-f", "%U %S %M", program = "time", env = command.env }
  table.move(command, 1, #command, #timed + 1, timed)
  local started = uv.hrtime()
  local result = w:run(timed)
  local wall = (uv.hrtime() - started) / 1e9
  if result.code ~= (expected_code or 0) then
    error(("%s: exit %d\n%s%s"):format(table.concat(command, " "), result.code, result.out:sub(1, 2000), result.err), 2)
  end
  local user, system, memory = w:read("time.txt"):match("(%S+) (%S+) (%S+)")
  return { wall = wall, cpu = user + system, memory = memory / 1024, out = result.out }
end

function harness.cosmid(w, expected_code, ...)
  return harness.measure(w, { uv.exepath(), ... }, expected_code)
end

-- Calls each function in turn, `rounds` times over, and returns the median run of each by wall time.
function harness.medians(rounds, ...)
  local contenders, runs = { ... }, {}
  for round = 1, rounds do
    for i, contender in ipairs(contenders) do
      runs[i] = runs[i] or {}
      runs[i][round] = contender()
    end
  end
  for i, own in ipairs(runs) do
    table.sort(own, function(a, b)
      return a.wall < b.wall
    end)
    runs[i] = own[(rounds + 1) // 2]
  end
  return table.unpack(runs)
end

-- The figures of two commands that run one after the other.
function harness.sum(a, b)
  return { wall = a.wall + b.wall, cpu = a.cpu + b.cpu, memory = math.max(a.memory, b.memory) }
end

function harness.row(...)
  print("| " .. table.concat({ ... }, " | ") .. " |")
  io.stdout:flush()
end

function harness.table(...)
  print()
  harness.row(...)
  print(("|---"):rep(select("#", ...)) .. "|")
end

function harness.agree(what, ours, theirs)
  if ours ~= theirs then
    error(("the results differ in %s: cosmid has %s, the peer %s"):format(what, ours, theirs), 2)
  end
end

return harness

-- What the specs of the write path share.
local cjson = require("cjson")
local world = require("spec.support.world")

local moves = {}

-- An OrderLine as EF 11 writes it. The options are those of `world.line`.
function moves.moved(sku, options)
  options = options or {}
  local id = (options.order or "o-1") .. "|" .. sku
  return world.line(sku, { id = id, tenant = options.tenant, order = options.order, extra = options.extra })
end

-- Documents that all move, spread over some partitions: sorted as they are before, and as they are after.
function moves.many(count, partitions)
  local before, after = {}, {}
  for i = 1, count do
    local sku, options = i .. "#", { tenant = "t" .. i % partitions }
    before[i], after[i] = world.line(sku, options), moves.moved(sku, options)
  end
  return world.sorted(before), world.sorted(after)
end

-- A live world with a plan in plan.run. Options: `rules` (more fields of the entity), `container`, `simulator`, and
-- `code`, which the plan must exit with.
function moves.planned(documents, options)
  options = options or {}
  local w = world.live(documents, options.container, options.simulator)
  if options.rules then
    w:write("rules.lua", world.rules_with(options.rules))
  end
  w.summary_of_plan = w:plan(options.code)
  return w
end

-- Adds a fault rule for the writes that carry an OrderLine, and so not for the probe.
function moves.fault(w, rule)
  rule.kind, rule.contains = "write", rule.contains or "OrderLine"
  w.sim:fault(rule)
end

-- Starts a command, and returns its process once the nth of those writes has committed and waits for its reply.
function moves.pause(w, command, nth)
  moves.fault(w, { nth = nth or 1, hang = true, after_commit = true })
  local process = w:start({ command, "plan.run", "--format", "json" })
  world.wait_until(function()
    return w.sim:stats().held > 0
  end)
  return process
end

-- Kills a command between the commit of a write and its reply.
function moves.kill(w, command, nth)
  local process = moves.pause(w, command, nth)
  process:kill()
  assert(process:wait().code == 137)
  w.sim:release()
end

-- Runs a command whose first write commits, and loses its reply after `meanwhile`. Returns its summary and exit code.
function moves.lose_reply(w, command, meanwhile)
  local process = moves.pause(w, command)
  meanwhile()
  w.sim:release()
  local result = process:wait()
  assert(result.out ~= "", result.err)
  return cjson.decode(result.out), result.code
end

-- The count of each reason in a summary.
function moves.reasons(summary)
  local counts = {}
  for _, finding in ipairs(summary.findings) do
    counts[finding.code] = finding.count
  end
  return counts
end

return moves

-- One seed of the fault test: plan, then apply and revert in turn, under faults, kills and other writers.
--
-- The simulator holds some requests back. Each time, the trial does something before it lets them go, so that kills and
-- writes land where they matter: just before a batch, or between its commit and its reply.
local ledger = require("spec.faults.ledger")
local uv = require("luv")
local world = require("spec.support.world")
local writers = require("spec.faults.writers")

local trial = {}

local GOALS = { apply = "new", revert = "old" }

-- Each has a name to be counted under. They are rare enough that no request runs out of tries.
local FAULTS = {
  { "replies held", kind = "write", rate = 0.25, hold = true },
  { "replies lost", kind = "write", rate = 0.05, hang = true, after_commit = true },
  { "replies lost", kind = "write", rate = 0.02, drop = true, after_commit = true },
  { "errors after a commit", kind = "write", rate = 0.01, status = 408, after_commit = true },
  { "errors after a commit", kind = "write", rate = 0.01, status = 503, after_commit = true },
  { "requests lost", kind = "write", rate = 0.04, hang = true },
  { "requests lost", rate = 0.01, drop = true },
  { "replies held", kind = { "query", "feed" }, rate = 0.1, hold = true },
  { "throttles", rate = 0.05, status = 429, retry_after_ms = 1 },
  { "errors", rate = 0.004, status = 408 },
  { "errors", rate = 0.004, status = 500 },
  { "errors", rate = 0.004, status = 503 },
  { "errors", kind = "write", rate = 0.01, status = 449 },
  { "errors", kind = "write", rate = 0.005, status = 410, substatus = 1007 },
  { "splits", kind = { "write", "query", "feed" }, rate = 0.02, times = 3, split = true },
  { "merges", kind = { "write", "query", "feed" }, rate = 0.02, times = 3, merge = true },
  { "region changes", kind = "write", rate = 0.01, times = 1, change_write_region = true },
}

local Trial = {}
Trial.__index = Trial

function Trial:count(name, amount)
  self.counts[name] = (self.counts[name] or 0) + (amount or 1)
end

function Trial:write_something()
  local action = ({ "edit", "edit", "edit", "edit", "delete", "duplicate", "duplicate" })[math.random(7)]
  local record = self.records[math.random(#self.records)]
  self.last_note = self.last_note + 1
  if writers[action](self.sim, record, self.last_note) then
    self:count(action .. "s by other writers")
    self.has_written = true
    self.has_deleted = self.has_deleted or action == "delete"
    self.has_loose_twin = self.has_loose_twin or record.twin_note ~= nil
    table.insert(self.log, ("  %s %s (%d)"):format(action, record.mark, self.last_note))
  end
end

-- Runs cosmid to its end or its death. Options: `writes`, and `kill_rate` for each time that a request is held.
function Trial:run(arguments, options)
  local process = self.world:start(arguments)
  table.insert(self.log, table.concat(arguments, " "))
  while process:is_running() do
    if self.sim:stats().held == 0 then
      uv.sleep(2)
    else
      for _ = 1, options.writes and math.random(0, 3) or 0 do
        self:write_something()
      end
      if math.random() < (options.kill_rate or 0) then
        process:kill(math.random(5) == 1 and "sigint" or "sigkill")
        options.was_stopped = true
      end
      self.sim:release()
    end
  end
  local result = process:wait()
  self.sim:release()
  table.insert(self.log, ("  exit %d %s"):format(result.code, result.err))
  self:count("commands")
  local was_stopped = result.code > 128 or result.err:find("interrupted")
  if options.was_stopped and was_stopped then
    self:count(result.code == 137 and "kills" or "interrupts")
    return nil
  end
  assert(result.code == 0 or result.code == 2 or result.code == 3, "it failed")
  return result.code
end

function Trial:check(goal)
  ledger.check(self.records, self.sim:documents("shop", "Orders", { bare = true }), goal)
end

function Trial:has_stuck(goal)
  for _, record in ipairs(self.records) do
    if ledger.is_stuck(record, goal) then
      return true
    end
  end
  return false
end

-- Starts a command a few times, each of which may be killed.
function Trial:start(command)
  for _ = 1, math.random(2) do
    local has_ended = self:run({ command, "plan.run" }, { writes = true, kill_rate = 0.35 })
    self:check()
    if has_ended then
      return
    end
  end
end

-- Takes a command to its end, and checks the result and the exit code.
function Trial:finish(command)
  local goal = GOALS[command]
  self.has_written = false
  local code = self:run({ command, "plan.run" }, { writes = true })
  if code ~= 0 and self.has_written then -- a writer may have removed the cause since
    self:check()
    code = self:run({ command, "plan.run" }, {})
  end
  self:check(goal)
  if self:has_stuck(goal) then
    assert(code == 3, "documents are stuck, but the exit code does not say so")
  elseif command == "apply" or not self.has_loose_twin then -- the old app would miss a twin that is in no plan
    assert(code == 0, "nothing is stuck, but the exit code says so")
  end
  self:count(command == "apply" and "applies finished" or "reverts finished")
end

function Trial:verify()
  local code = self:run({ "verify", "plan.run" }, {})
  if self:has_stuck("new") then
    assert(code == 3, "verify missed a conflict")
  elseif not self.has_deleted then
    assert(code == 0, "verify found fault with a good result")
  end
end

local function set_up(self, seed)
  local documents = {}
  for _, record in ipairs(self.records) do
    local texts = ledger.texts(record, "old")
    table.move(texts, 1, #texts, #documents + 1, documents)
  end
  local options = { seed = seed, page_size = math.random(5, 40), short_pages = 0.1, empty_pages = 0.05 }
  if math.random(8) == 1 then
    options.consistency = "Eventual"
  else
    options.stale_replica = { lag = math.random(20), not_available = 0.03 }
  end
  local container = { ranges = math.random(3), indexing = math.random(6) == 1 and "lazy" or nil }
  self.world = world.live(documents, container, options)
  self.sim = self.world.sim
  self.world:write("rules.lua", ledger.RULES)
  for _, fault in ipairs(FAULTS) do
    local rule = {}
    for name, value in pairs(fault) do
      rule[name] = name ~= 1 and value or nil
    end
    self.sim:fault(rule)
  end
  self:count("documents", #documents)
end

local function play(self)
  assert(self:run({ "plan", "rules.lua", "--database", "shop", "--run", "plan.run" }, {}) == 0, "the plan failed")
  for _ = 1, math.random(0, 6) do
    self:write_something()
  end
  local commands = { "apply", "revert", math.random(2) == 1 and "apply" or nil }
  for i, command in ipairs(commands) do
    self:start(command)
    if i == #commands or math.random(3) > 1 then -- or else straight the other way, with writes in doubt
      self:finish(command)
      if command == "apply" then
        self:verify()
      end
    end
    for _ = 1, math.random(0, 4) do
      self:write_something()
    end
  end
end

-- Plays one seed, and adds what happened to `counts`. Returns nothing, or what went wrong and the steps before it.
function trial.run(seed, counts)
  math.randomseed(seed)
  local self = setmetatable({ records = ledger.new(), counts = counts, log = {}, last_note = 0 }, Trial)
  set_up(self, seed)
  local _ <close> = self.world
  local ok, problem = pcall(play, self)
  for i, fired in ipairs(self.sim:stats().fired) do
    self:count(FAULTS[i][1], fired)
  end
  if not ok then
    return ("seed %d: %s\n%s"):format(seed, problem, table.concat(self.log, "\n"))
  end
end

return trial

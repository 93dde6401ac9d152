-- Carries one partition's batch of moves through, whatever other writers and the network do meanwhile.
--
-- Every write is conditional, so sending one again is always safe. Whenever a write fails or its reply is lost, both
-- ids are read, and each move is found done, found gone, or brought up to date and sent again. No refusal is taken
-- as proof that nothing was written, since a proxy may have sent the request twice and shown only the last reply.
local charges = require("cosmid.cosmos.charges")
local checkpoint = require("cosmid.apply.checkpoint")
local directions = require("cosmid.apply.directions")
local findings = require("cosmid.run.findings")
local hooks = require("cosmid.rules.hooks")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local moves = require("cosmid.run.moves")
local progress = require("cosmid.progress")
local refusals = require("cosmid.apply.refusals")
local tasks = require("cosmid.tasks")
local writes = require("cosmid.apply.writes")

local courier = {}

local MAX_SETBACKS = 12 -- for one batch, that are no one document's fault

---@class cosmid.Courier
---@field run cosmid.Run
---@field container cosmid.Container
---@field classifier cosmid.Classifier
---@field direction cosmid.Direction
local Courier = {}
Courier.__index = Courier

---@param run cosmid.Run
---@param container cosmid.Container
---@param classifier cosmid.Classifier
---@param direction cosmid.Direction
---@return cosmid.Courier
function courier.new(run, container, classifier, direction)
  return setmetatable({ run = run, container = container, classifier = classifier, direction = direction }, Courier)
end

---A move holds on to its bodies only once it has been settled: most need them for one moment.
---@private
---@param move cosmid.Move
---@return cosmid.Step
function Courier:step_of(move)
  return self.direction.step(self.classifier, move, move.bodies or findings.bodies(self.run, move.document))
end

---@private
---@param move cosmid.Move
---@param state string
---@param etag? string
---@param problem? cosmid.Finding
function Courier:finish(move, state, etag, problem)
  moves.record(self.run, move, state, etag, problem and problem.reason, problem and problem.detail)
  progress.advance(1)
end

---@private
---@param move cosmid.Move
---@param problem cosmid.Finding
function Courier:give_up(move, problem)
  self:finish(move, self.direction.waiting[1], move.etag, problem)
end

---@private
---@param batch cosmid.Move[]
---@return string[] operations
---@return cosmid.Move[] owners of each
function Courier:operations_of(batch)
  local operations, owners = {}, {}
  for _, move in ipairs(batch) do
    local first, second = writes.operations(self:step_of(move), self.container.account)
    operations[#operations + 1], owners[#owners + 1] = first, move
    if second then
      operations[#operations + 1], owners[#owners + 1] = second, move
    end
  end
  return operations, owners
end

---A stranded document travels alone.
---@private
---@param move cosmid.Move
---@return cosmid.Outcome
function Courier:send_stranded(move)
  local step = self:step_of(move)
  local outcome = self.container:replace_by_rid(move.partition_key, step.source, assert(step.etag), function()
    return writes.body(step.body, step.to, step.expires_at, self.container.account)
  end)
  outcome.culprit = refusals.is_race(outcome.status) and 1 or nil
  return outcome
end

---Bodies are made at the last moment: a ttl counts from the write, and the pacer may hold a batch for minutes.
---@private
---@param batch cosmid.Move[]
---@return cosmid.Outcome
---@return cosmid.Move[] owners of each operation
function Courier:send(batch)
  local bytes, owners = 0, {}
  for _, move in ipairs(batch) do
    move.was_sent, bytes = true, bytes + move.size
  end
  if not self.direction.is_backward and ids.is_stranded(batch[1].id) then
    return self:send_stranded(batch[1]), batch
  end
  local outcome = self.container:batch(batch[1].partition_key, function()
    local operations
    operations, owners = self:operations_of(batch)
    return operations
  end, charges.moves(#batch, bytes))
  return outcome, owners
end

---@private
---@param outcome cosmid.Outcome
---@param owners cosmid.Move[]
function Courier:finish_all(outcome, owners)
  for i, move in ipairs(owners) do
    if owners[i + 1] ~= move then
      local etag = outcome.results[i].eTag
      self:finish(move, self.direction.done, type(etag) == "string" and etag or nil)
    end
  end
end

---Whether the document at a step's new id can be the result of that step.
---@param move cosmid.Move
---@param step cosmid.Step
---@param target cosmid.Document
---@return boolean
local function may_be_ours(move, step, target)
  if step.replaces then -- a twin that is unchanged, or that we never wrote to, is not the result of our merge
    return move.was_sent == true and json.get(target, "_etag") ~= step.replaces
  end
  return true
end

---Where a hook fails on the target, a source that has left is taken to have become it, so that revert still tries it.
---@private
---@param move cosmid.Move
---@param source? cosmid.Document
---@param target cosmid.Document
---@return boolean
function Courier:has_arrived(move, source, target)
  local fault, has_arrived = hooks.attempt(self.direction.has_arrived, self.classifier, move, target)
  return has_arrived or fault ~= nil and not source
end

---Whether a move is over, judging by what its two ids hold now. If so, that is recorded.
---@private
---@param move cosmid.Move
---@param step cosmid.Step
---@param source? cosmid.Document
---@param target? cosmid.Document
---@return boolean
function Courier:conclude(move, step, source, target)
  local frees_its_id = step.from ~= step.to and not step.restores
  if source and (frees_its_id or json.get(source, "_etag") == step.etag) then
    return false
  end
  if target and may_be_ours(move, step, target) then
    if directions.holds(target, json.text(step.body), step.expires_at) then
      self:finish(move, self.direction.done, json.get(target, "_etag"))
      return true
    end
    local lacks_twin = source
      and step.restores
      and not directions.holds(source, json.text(step.restores), step.twin_expires_at)
    if move.was_sent and not lacks_twin and self:has_arrived(move, source, target) then
      self:finish(move, self.direction.done) -- and edited since, so its etag must be read again
      return true
    end
  end
  if not source then
    self:finish(move, "gone")
  end
  return not source
end

---Reads both ids of each move, and records those that are over.
---@private
---@param batch cosmid.Move[]
---@param after? cosmid.Reply
---@return cosmid.Move[] open the others
---@return table<string, cosmid.Document> found by id
function Courier:settle(batch, after)
  local steps, wanted, open = {}, {}, {}
  for i, move in ipairs(batch) do
    move.bodies = move.bodies or findings.bodies(self.run, move.document)
    steps[i] = self:step_of(move)
    -- In this order, a write that lands between two reads cannot hide the document from both.
    table.insert(wanted, steps[i].from)
    table.insert(wanted, steps[i].to)
  end
  local found = self.container:lookup_current(batch[1].partition_key, wanted, after)
  for i, move in ipairs(batch) do
    if not self:conclude(move, steps[i], found[steps[i].from], found[steps[i].to]) then
      table.insert(open, move)
    end
  end
  return open, found
end

---Finds out what became of the writes that an earlier process may have sent, and sends none.
---@param batch cosmid.Move[]
function Courier:settle_doubts(batch)
  for _, move in ipairs(batch) do
    move.was_sent = true
  end
  local open, found = self:settle(batch)
  for _, move in ipairs(open) do
    local holder = self.direction.is_backward and move.id ~= move.new_id and found[move.id]
    if holder then -- it may be the write in doubt, so apply must not pass it over
      self:give_up(move, directions.old_id_taken(self.classifier, move, holder))
    else
      moves.set_state(self.run, move, self.direction.waiting[1])
    end
  end
end

---@param a cosmid.Bodies
---@param b cosmid.Bodies
---@return boolean
local function are_same(a, b)
  return a.old == b.old and a.new == b.new and a.twin == b.twin
end

---Settles the moves, puts what is left through the rules again, and records any intent that is new.
---@private
---@param batch cosmid.Move[]
---@param after? cosmid.Reply
---@return cosmid.Move[] ready
function Courier:reconsider(batch, after)
  local open, found = self:settle(batch, after)
  local ready, has_new_intent = {}, false
  for _, move in ipairs(open) do
    local step, bodies, etag = self:step_of(move), move.bodies, move.etag
    local holder = step.from ~= step.to and found[step.to] or nil
    local fault, problem = hooks.attempt(self.direction.refresh, self.classifier, move, found[step.from], holder)
    problem = fault or problem
    if problem then
      self:give_up(move, problem)
    else
      table.insert(ready, move)
      if move.is_stale or move.etag ~= etag or not are_same(move.bodies, bodies) then
        findings.save_bodies(self.run, move.document, move.bodies)
        moves.record(self.run, move, self.direction.sending, move.etag)
        move.is_stale, has_new_intent = false, true
      end
    end
  end
  if has_new_intent then
    checkpoint.commit(self.run)
  end
  return ready
end

---Goes on after one move was refused: it is dropped once it has too many strikes, and the others go again.
---@private
---@param batch cosmid.Move[]
---@param outcome cosmid.Outcome
---@param culprit cosmid.Move
---@return cosmid.Move[] ready
function Courier:recover(batch, outcome, culprit)
  local strikes = culprit.strikes or 0
  if strikes > 0 then
    tasks.back_off(math.min(strikes, 3))
  end
  culprit.strikes = strikes + refusals.strikes(outcome)
  local ready = {}
  for _, move in ipairs(self:reconsider(batch, outcome.reply)) do
    if move == culprit and culprit.strikes >= refusals.MAX_STRIKES then
      self:give_up(move, { reason = "refused", detail = refusals.describe(outcome) })
    else
      table.insert(ready, move)
    end
  end
  return ready
end

---@param batch cosmid.Move[] of one partition; each is stale, or has its intent recorded
function Courier:deliver(batch)
  local has_stale = false
  for _, move in ipairs(batch) do
    has_stale = has_stale or move.is_stale == true
  end
  if has_stale then
    batch = self:reconsider(batch)
  end
  local setbacks = 0
  while batch[1] do
    local outcome, owners = self:send(batch)
    if outcome.state == "committed" then
      return self:finish_all(outcome, owners)
    elseif refusals.is_passing(outcome) and setbacks < MAX_SETBACKS then
      setbacks = setbacks + 1
      tasks.back_off(setbacks)
      batch = self:reconsider(batch)
    elseif refusals.is_passing(outcome) or not (outcome.culprit or refusals.blames_content(outcome)) then
      self.container:fail(outcome.reply, "writing to")
    elseif outcome.culprit or #batch == 1 then
      batch = self:recover(batch, outcome, owners[outcome.culprit or 1])
    else -- the service did not say which document, so try each half
      local half = #batch // 2
      self:deliver(table.move(batch, 1, half, 1, {}))
      batch = table.move(batch, half + 1, #batch, 1, {})
    end
  end
end

return courier

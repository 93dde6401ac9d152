-- Carries one partition's batch of moves through, whatever other writers and the network do meanwhile.
--
-- Every write is conditional, so sending one again is always safe. Whenever a write fails or its reply is lost, both
-- ids are read, and each move is found done, found gone, or brought up to date and sent again.
local charges = require("cosmid.cosmos.charges")
local directions = require("cosmid.apply.directions")
local findings = require("cosmid.run.findings")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local moves = require("cosmid.run.moves")
local operation = require("cosmid.cosmos.container").operation
local progress = require("cosmid.progress")
local replies = require("cosmid.cosmos.replies")
local reshape = require("cosmid.plan.reshape")
local tasks = require("cosmid.tasks")

local courier = {}

local ATTEMPTS = 12

-- How many of its attempts a refusal costs a move. A race passes; a clash of unique keys, also 409, does not.
local STRIKES = { [404] = 1, [412] = 1, [409] = 4 }
local PASSING = { [410] = true, [429] = true, [449] = true }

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
---@param move cosmid.Move
---@param step cosmid.Step
---@return string
function Courier:body_for(move, step)
  local body, expires_at = step.body, move.bodies.expires_at
  if expires_at then
    local left = expires_at - os.time() - self.container.account.clock_offset
    body = reshape.with(body, "ttl", ("%d"):format(math.max(left, 1)))
  end
  return reshape.for_writing(body, step.to)
end

---The delete comes first, so that the create does not clash with it on a unique key.
---@param step cosmid.Step
---@param body string
---@return string first
---@return string? second the last of them writes the document
local function operations_for(step, body)
  local etag = assert(step.etag, "a write without an etag")
  if step.from == step.to then
    return operation.replace(step.to, etag, body)
  end
  local leave = step.restores and operation.replace(step.from, etag, reshape.for_writing(step.restores, step.from))
  local arrive = step.replaces and operation.replace(step.to, step.replaces, body)
  return leave or operation.delete(step.from, etag), arrive or operation.create(body)
end

---@private
---@param batch cosmid.Move[]
---@return cosmid.Outcome
---@return cosmid.Move[] owners of each operation
function Courier:send(batch)
  local key, operations, owners, bytes = batch[1].partition_key, {}, {}, 0
  for _, move in ipairs(batch) do
    local step = self.direction.step(move)
    local body = self:body_for(move, step)
    move.was_sent, bytes = true, bytes + #body
    if step.source and ids.is_stranded(step.from) then -- it travels alone
      local outcome = self.container:replace_by_rid(key, step.source, step.etag, body)
      outcome.culprit = outcome.state == "failed" and STRIKES[outcome.status] and 1 or nil
      return outcome, batch
    end
    local first, second = operations_for(step, body)
    local count = #operations
    operations[count + 1], owners[count + 1] = first, move
    operations[count + 2], owners[count + 2] = second, second and move
  end
  return self.container:batch(key, operations, charges.moves(#batch, bytes)), owners
end

---Whether a move is over, judging by what its two ids hold now. If so, that is recorded.
---@private
---@param move cosmid.Move
---@param step cosmid.Step
---@param source? cosmid.Document
---@param target? cosmid.Document
---@return boolean
function Courier:conclude(move, step, source, target)
  local stays = step.from == step.to or step.restores -- then the move does not free the id that it leaves
  if source and (not stays or json.get(source, "_etag") == step.etag) then
    return false
  end
  -- A twin that is unchanged, or that we never wrote to, is not the result of our merge.
  local may_be_ours = target and (not step.replaces or move.was_sent and json.get(target, "_etag") ~= step.replaces)
  if may_be_ours and directions.holds(target, json.text(step.body), move.bodies.expires_at) then
    self:finish(move, self.direction.done, json.get(target, "_etag"))
  elseif
    may_be_ours
    and move.was_sent
    and not (step.restores and source)
    and self.direction.has_arrived(self.classifier, move, target)
  then
    self:finish(move, self.direction.done) -- and edited since, so its etag must be read again
  elseif not source then
    self:finish(move, "gone")
  else
    return false
  end
  return true
end

---Reads both ids of each move, and records those that are over.
---@param batch cosmid.Move[]
---@param after? cosmid.Reply
---@return cosmid.Move[] open the others
---@return table<string, cosmid.Document> found by id
function Courier:settle(batch, after)
  local wanted, open = {}, {}
  for _, move in ipairs(batch) do
    move.bodies = move.bodies or findings.bodies(self.run, move.document)
    table.move({ move.id, move.new_id }, 1, 2, #wanted + 1, wanted)
  end
  local found = self.container:lookup_current(batch[1].partition_key, wanted, after)
  for _, move in ipairs(batch) do
    local step = self.direction.step(move)
    open[#open + 1] = not self:conclude(move, step, found[step.from], found[step.to]) and move or nil
  end
  return open, found
end

---Settles the moves, and puts what is left through the rules again.
---@private
---@param batch cosmid.Move[]
---@param after? cosmid.Reply
---@return cosmid.Move[] ready
function Courier:reconsider(batch, after)
  local open, found = self:settle(batch, after)
  local ready, has_new_intent = {}, false
  for _, move in ipairs(open) do
    local step, before, etag = self.direction.step(move), move.bodies, move.etag
    local holder = step.from ~= step.to and found[step.to] or nil
    local problem = self.direction.refresh(self.classifier, move, found[step.from], holder)
    if problem then
      self:give_up(move, problem)
    else
      ready[#ready + 1] = move
    end
    if not problem and (move.bodies.old ~= before.old or move.bodies.twin ~= before.twin or move.etag ~= etag) then
      findings.save_bodies(self.run, move.document, move.bodies)
      moves.record(self.run, move, self.direction.sending, move.etag)
      has_new_intent = true
    end
  end
  if has_new_intent then
    self.run:commit()
  end
  return ready
end

---@param outcome cosmid.Outcome
---@return string
local function describe_refusal(outcome)
  if outcome.status == 409 then
    return "409: it clashes with another document on a unique key"
  elseif STRIKES[outcome.status] then
    return outcome.status .. ": another writer keeps changing it"
  end
  return outcome.culprit and ("status %d/%d"):format(outcome.status, replies.substatus(outcome.reply))
    or replies.explain(outcome.reply, false, true)
end

---Whether the service refused the request for something in it, without saying what.
---@param outcome cosmid.Outcome
---@return boolean
local function blames_content(outcome)
  return outcome.status == 400
    or outcome.status == 413
    or outcome.status == 403 and replies.substatus(outcome.reply) == 1014
end

---@private
---@param batch cosmid.Move[]
---@param outcome cosmid.Outcome
---@param culprit? cosmid.Move
---@return cosmid.Move[] ready
function Courier:recover(batch, outcome, culprit)
  local ready = {}
  for _, move in ipairs(self:reconsider(batch, outcome.state == "failed" and outcome.reply or nil)) do
    move.strikes = (move.strikes or 0) + (move == culprit and (STRIKES[outcome.status] or ATTEMPTS) or 0)
    if move.strikes >= ATTEMPTS then
      self:give_up(move, { reason = "refused", detail = describe_refusal(outcome) })
    else
      ready[#ready + 1] = move
    end
  end
  return ready
end

---@param batch cosmid.Move[] of one partition, with their intent recorded
function Courier:deliver(batch)
  local is_stale = false
  for _, move in ipairs(batch) do
    move.bodies = move.bodies or findings.bodies(self.run, move.document)
    is_stale = is_stale or move.problem ~= nil or move.state == "reverted" or move.state == "moved" and not move.etag
  end
  batch = is_stale and self:reconsider(batch) or batch
  local setbacks = 0
  while batch[1] do
    local outcome, owners = self:send(batch)
    if outcome.state == "committed" then
      for i, move in ipairs(owners) do
        if owners[i + 1] ~= move then
          local etag = outcome.results[i].eTag
          self:finish(move, self.direction.done, type(etag) == "string" and etag or nil)
        end
      end
      return
    end
    local is_passing = outcome.state == "uncertain"
      or outcome.culprit and (PASSING[outcome.status] or replies.is_uncertain(outcome.status))
    local culprit = not is_passing and (owners[outcome.culprit] or blames_content(outcome) and batch[1]) or nil
    setbacks = setbacks + (culprit and 0 or 1)
    if not (culprit or is_passing) or setbacks > ATTEMPTS then
      self.container:fail(outcome.reply, "writing to")
    elseif culprit and not outcome.culprit and batch[2] then
      self:deliver(table.move(batch, 1, #batch // 2, 1, {}))
      batch = table.move(batch, #batch // 2 + 1, #batch, 1, {})
    else
      local delay = culprit and math.min(culprit.strikes or 0, 3) or setbacks
      if delay > 0 then
        tasks.back_off(delay)
      end
      batch = self:recover(batch, outcome, culprit)
    end
  end
end

return courier

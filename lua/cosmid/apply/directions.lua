-- The two ways that a move can go. The mover is the same for both; this is all that differs.
local compare = require("cosmid.compare")
local hooks = require("cosmid.rules.hooks")
local json = require("cosmid.native.json")
local reasons = require("cosmid.reasons")
local reshape = require("cosmid.plan.reshape")
local twins = require("cosmid.plan.twins")

local directions = {}

directions.SAME_KEY = "by a document with the same key"

local EXPIRY_SLACK = 10 -- seconds between working out a ttl and the write

---One write, made only if what it replaces is unchanged.
---@class cosmid.Step
---@field from string the id that the document leaves
---@field etag string missing only while a move is stale
---@field to string the id that it takes
---@field body cosmid.Document what it will hold
---@field expires_at? integer the deadline to keep
---@field source? cosmid.Document what it holds now, with its `_rid`
---@field replaces? string the etag of a twin at `to`
---@field restores? cosmid.Document a twin to put back at `from`
---@field twin_expires_at? integer

---@class cosmid.Direction
---@field command string
---@field waiting string[] the states of a move that has yet to go this way
---@field sending string
---@field done string
---@field is_backward boolean
---@field step fun(classifier: cosmid.Classifier, move: cosmid.Move, bodies: cosmid.Bodies): cosmid.Step
---Whether a document at `to` with other content can be ours, edited since.
---@field has_arrived fun(classifier: cosmid.Classifier, move: cosmid.Move, doc: cosmid.Document): boolean
---Brings a move up to date with the documents at `from` and `to`, or returns its problem.
---@field refresh fun(classifier: cosmid.Classifier, move: cosmid.Move, source: any, holder: any): cosmid.Finding?

---Whether a stored document has what a move wrote, and expires when that was to.
---@param doc cosmid.Document
---@param intended string
---@param expires_at? integer
---@return boolean
function directions.holds(doc, intended, expires_at)
  if compare.bodies(intended, json.text(doc), expires_at and "ttl")[1] then
    return false
  end
  local deadline = (tonumber(json.get(doc, "_ts")) or 0) + (tonumber(json.get(doc, "ttl")) or 0)
  return not expires_at or math.abs(deadline - expires_at) <= EXPIRY_SLACK
end

---@param finding? cosmid.Finding
---@return cosmid.Reason
local function reason_of(finding)
  return reasons.by_code[finding and finding.reason or "ok"]
end

---Puts a document through the rules, which must still lead to the planned id.
---@param classifier cosmid.Classifier
---@param move cosmid.Move
---@param doc cosmid.Document
---@return cosmid.Finding? finding
---@return cosmid.Finding? problem
local function classify_again(classifier, move, doc)
  local _, finding = classifier:classify(doc)
  local reason = reason_of(finding)
  if finding and reason.status == "rewrite" and finding.new_id == move.new_id then
    return finding
  end
  local advice = reason.needs_decision and ": " .. reason.text or ""
  return nil, { reason = "changed", detail = "it is now " .. reason.status .. advice }
end

local forward = {
  command = "apply",
  waiting = { "planned", "reverted" },
  sending = "moving",
  done = "moved",
  is_backward = false,
}
directions.forward = forward --[[@as cosmid.Direction]]

function forward.step(_, move, bodies)
  local old = json.parse(bodies.old)
  return {
    from = move.id,
    etag = json.get(old, "_etag"),
    to = move.new_id,
    body = bodies.new and json.parse(bodies.new) or old,
    expires_at = bodies.expires_at,
    source = old,
    replaces = bodies.twin and json.get(json.parse(bodies.twin), "_etag"),
  }
end

function forward.has_arrived(classifier, move, doc)
  local entity, finding = classifier:classify(doc)
  if entity ~= classifier.claims:owner(json.parse(move.bodies.new or move.bodies.old)) then
    return false
  end
  local status = reason_of(finding).status
  if status == "ok" or status == "kept" then
    return true
  end
  -- The edit may have given it content that the rules would change again, in place.
  return move.id ~= move.new_id and finding ~= nil and finding.new_id == move.new_id
end

function forward.refresh(classifier, move, source, holder)
  local finding, problem = classify_again(classifier, move, source)
  if not finding then
    return problem
  end
  if holder then
    finding = twins.judge(classifier, source, holder)
    if finding.reason ~= "merge" then
      return finding
    end
  end
  move.etag = nil
  move.bodies = {
    old = json.text(source),
    new = finding.new_body,
    is_transformed = finding.is_transformed,
    expires_at = finding.expires_at,
    twin = holder and json.text(holder),
  }
  return nil
end

local backward = {
  command = "revert",
  waiting = { "moved" },
  sending = "reverting",
  done = "reverted",
  is_backward = true,
}
directions.backward = backward --[[@as cosmid.Direction]]

function backward.step(classifier, move, bodies)
  local step = {
    from = move.new_id,
    etag = move.etag,
    to = move.id,
    body = json.parse(bodies.old),
    restores = bodies.twin and json.parse(bodies.twin),
  }
  if bodies.expires_at then -- each gets its own deadline back. After a hook's ttl, that may have passed
    step.expires_at = classifier:deadline(step.body)
    step.twin_expires_at = step.restores and classifier:deadline(step.restores)
  end
  return step
end

function backward.has_arrived(classifier, move, doc)
  local _, finding = classifier:classify(doc)
  return finding ~= nil and finding.new_id == move.new_id
end

---Carries the edits that were made since the move over to the document as it was.
---@param classifier cosmid.Classifier
---@param move cosmid.Move
---@param source cosmid.Document
---@return cosmid.Finding? problem
local function keep_edits(classifier, move, source)
  local bodies = move.bodies
  local original = json.parse(bodies.old)
  local entity = classifier.claims:owner(original)
  if bodies.is_transformed or not entity then
    local changes = compare.describe(compare.bodies(bodies.new or bodies.old, json.text(source)))
    return { reason = "edited", detail = changes ~= "" and changes or "it was written again, with the same content" }
  end
  local old = reshape.back(entity, source, original)
  local finding, problem = classify_again(classifier, move, old)
  if finding then
    move.bodies = { old = json.text(old), new = json.text(source), expires_at = finding.expires_at }
  end
  return problem
end

---@param classifier cosmid.Classifier
---@param move cosmid.Move
---@param holder cosmid.Document
---@return cosmid.Finding problem
function directions.old_id_taken(classifier, move, holder)
  local _, is_twin = hooks.attempt(backward.has_arrived, classifier, move, holder)
  return { reason = "old_id_taken", detail = is_twin and directions.SAME_KEY or "by another document" }
end

function backward.refresh(classifier, move, source, holder)
  if holder then
    return directions.old_id_taken(classifier, move, holder)
  end
  local bodies, etag = move.bodies, json.get(source, "_etag")
  -- A merge that kept the twin's content looks the same once it is undone. Undoing it twice could bring back a document
  -- that was deleted in between, so there any later write counts as an edit.
  local is_touched_merge = bodies.twin and etag ~= move.etag
  if is_touched_merge or not directions.holds(source, bodies.new or bodies.old, bodies.expires_at) then
    local problem = keep_edits(classifier, move, source)
    if problem then
      return problem
    end
  end
  move.etag = etag
  return nil
end

return directions

-- The two ways that a move can go. The mover is the same for both; this is all that differs.
local compare = require("cosmid.compare")
local json = require("cosmid.native.json")
local reasons = require("cosmid.reasons")
local reshape = require("cosmid.plan.reshape")
local twins = require("cosmid.plan.twins")

local directions = {}

---One write, made only if what it replaces is unchanged.
---@class cosmid.Step
---@field from string the id that the document leaves
---@field etag? string none if it is not known
---@field to string the id that it takes
---@field body cosmid.Document what it will hold
---@field source? cosmid.Document what it holds now, with its `_rid`
---@field replaces? string the etag of a twin at `to`
---@field restores? cosmid.Document a twin to put back at `from`

---@class cosmid.Direction
---@field command string
---@field waiting string[] the states of a move that has yet to go this way
---@field sending string
---@field done string
---@field is_backward boolean
---@field step fun(move: cosmid.Move): cosmid.Step
---@field has_arrived fun(classifier: cosmid.Classifier, move: cosmid.Move, doc: cosmid.Document): boolean whether a document at `to` with other content can be ours, edited since
---@field refresh fun(classifier: cosmid.Classifier, move: cosmid.Move, source: cosmid.Document, holder?: cosmid.Document): cosmid.Finding? brings the move up to date, or returns its problem

---Whether a stored document has what a move wrote, and expires when that was to.
---@param doc cosmid.Document
---@param intended string
---@param expires_at? integer
---@return boolean
function directions.holds(doc, intended, expires_at)
  local SLACK = 10 -- seconds between working out a ttl and the write
  local deadline = (tonumber(json.get(doc, "_ts")) or 0) + (tonumber(json.get(doc, "ttl")) or 0)
  return not compare.bodies(intended, json.text(doc), expires_at and "ttl")[1]
    and (not expires_at or math.abs(deadline - expires_at) <= SLACK)
end

---@param finding? cosmid.Finding
---@param move cosmid.Move
---@return cosmid.Finding? problem
local function unless_as_planned(finding, move)
  local reason = reasons.by_code[finding and finding.reason or "ok"]
  if reason.status == "rewrite" and finding and finding.new_id == move.new_id then
    return nil
  end
  return {
    reason = "changed",
    detail = "it is now " .. reason.status .. (reason.needs_decision and ": " .. reason.text or ""),
  }
end

local forward =
  { command = "apply", waiting = { "planned", "reverted" }, sending = "moving", done = "moved", is_backward = false }
directions.forward = forward --[[@as cosmid.Direction]]

function forward.step(move)
  local bodies = move.bodies
  local old = json.parse(bodies.old)
  return {
    from = move.id,
    etag = move.etag or json.get(old, "_etag"),
    to = move.new_id,
    body = bodies.new and json.parse(bodies.new) or old,
    source = old,
    replaces = bodies.twin and json.get(json.parse(bodies.twin), "_etag"),
  }
end

function forward.has_arrived(classifier, move, doc)
  local entity, finding = classifier:classify(doc)
  local status = reasons.by_code[finding and finding.reason or "ok"].status
  local is_right = status == "ok"
    or status == "kept"
    or move.id ~= move.new_id and finding and finding.new_id == move.new_id
  return is_right and entity == classifier.claims:owner(json.parse(move.bodies.new or move.bodies.old)) or false
end

function forward.refresh(classifier, move, source, holder)
  local _, finding = classifier:classify(source)
  local problem = unless_as_planned(finding, move)
  if holder and not problem then
    finding = twins.judge(classifier, source, holder)
    problem = finding.reason ~= "merge" and finding or nil
  end
  if finding and not problem then
    move.etag = nil
    move.bodies = {
      old = json.text(source),
      new = finding.new_body,
      is_transformed = finding.is_transformed,
      expires_at = finding.expires_at,
      twin = holder and json.text(holder),
    }
  end
  return problem
end

local backward =
  { command = "revert", waiting = { "moved" }, sending = "reverting", done = "reverted", is_backward = true }
directions.backward = backward --[[@as cosmid.Direction]]

function backward.step(move)
  local bodies = move.bodies
  return {
    from = move.new_id,
    etag = move.etag,
    to = move.id,
    body = json.parse(bodies.old),
    restores = bodies.twin and json.parse(bodies.twin),
  }
end

function backward.has_arrived(classifier, move, doc)
  -- With one id on both sides, only the format tells which side a document is on.
  local _, finding = classifier:classify(doc)
  return move.id ~= move.new_id or finding ~= nil and finding.reason == "new_body"
end

function backward.refresh(classifier, move, source, holder)
  local bodies = move.bodies
  if holder then
    return { reason = "old_id_taken" }
  elseif not directions.holds(source, bodies.new or bodies.old, bodies.expires_at) then
    local original = json.parse(bodies.old)
    local entity = classifier.claims:owner(original)
    if bodies.is_transformed or not entity then
      return {
        reason = "edited",
        detail = compare.describe(compare.bodies(bodies.new or bodies.old, json.text(source))),
      }
    end
    local old = reshape.back(entity, source, original)
    local _, finding = classifier:classify(old)
    local problem = unless_as_planned(finding, move)
    if problem or not finding then
      return problem
    end
    move.bodies = { old = json.text(old), new = bodies.new and json.text(source), expires_at = finding.expires_at }
  end
  move.etag = json.get(source, "_etag")
  return nil
end

return directions

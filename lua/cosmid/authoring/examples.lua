-- Runs a rule's examples through the classifier that an audit uses.
local classify = require("cosmid.plan.classify")
local document = require("cosmid.document")
local failure = require("cosmid.failure")
local json = require("cosmid.native.json")
local model = require("cosmid.rules.model")
local partition = require("cosmid.partition")
local reasons = require("cosmid.reasons")

local examples = {}

---@class cosmid.ExampleOutcome
---@field has_passed? boolean
---@field id? string the stored one, as JSON
---@field status? string none after an error
---@field new_id? string
---@field why? string

---@param example table
---@return cosmid.Document?
---@return string? problem
function examples.document(example)
  local ok, written = true, example.document
  if type(written) ~= "string" then
    ok, written = pcall(document.text, written)
  end
  if not ok then
    return nil, written
  end
  local doc, problem = json.parse(written)
  if json.kind(doc) ~= "object" then
    return nil, doc == nil and problem or "it is not an object"
  end
  return doc
end

---@param outcome cosmid.ExampleOutcome
---@param classifier cosmid.Classifier
---@param entity cosmid.Entity
---@param example table
local function judge(outcome, classifier, entity, example)
  local doc, problem = examples.document(example)
  if not doc then
    return failure.raise("The document is not a JSON object: %s", problem)
  end
  outcome.id = json.raw(doc, "id")
  local owner, finding = classifier:classify(doc)
  finding = finding or { reason = "ok" }
  if finding.new_id and not partition.is_valid(classifier:partition_key(doc, owner) or "[]") then
    finding.reason = "partition_value"
  end
  local reason = reasons.by_code[finding.reason]
  outcome.status, outcome.new_id = reason.status, finding.new_id
  outcome.why = reason.text .. (finding.detail and " (" .. finding.detail .. ")" or "")

  local stays = not finding.new_id and (reason.status == "ok" or reason.status == "kept")
  local final_id = stays and json.get(doc, "id") or finding.new_id
  if not (example.status or example.new_id) then
    outcome.why = "The example expects nothing. Give it a status, a new_id or both."
  elseif owner ~= entity and example.status ~= "unruled" then
    outcome.why = (owner and owner.name or "No entity") .. " claims the document. Check its discriminator."
  elseif not example.status and reason.needs_decision then
    outcome.why = outcome.why .. " If that is meant, give the example this status."
  else
    outcome.has_passed = (example.status or reason.status) == reason.status and (example.new_id or final_id) == final_id
  end
end

---@param rules cosmid.Model
---@param entity cosmid.Entity
---@param example table
---@return cosmid.ExampleOutcome
function examples.run(rules, entity, example)
  local outcome, classifier = {}, classify.new(rules, model.entities_in(rules, entity.container))
  outcome.why = failure.attempt(judge, outcome, classifier, entity, example) or outcome.why
  return outcome
end

return examples

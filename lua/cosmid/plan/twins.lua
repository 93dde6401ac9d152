-- Twins: two documents with one key, the old one and the duplicate that the upgraded app added.
local classify = require("cosmid.plan.classify")
local compare = require("cosmid.compare")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local partition = require("cosmid.partition")
local reasons = require("cosmid.reasons")

local twins = {}

---@param entity cosmid.Entity
---@param a cosmid.Document
---@param b cosmid.Document
---@return boolean
local function have_same_key(entity, a, b)
  local given_a, given_b = classify.given(entity, a) or {}, classify.given(entity, b) or {}
  for _, part in ipairs(entity.key) do
    -- A key that is the id is equal already, and a document may not have it as a property too.
    if part ~= entity.to.own_key then
      local value_a = part.path and partition.raw_at(a, part.path) or given_a[part.slot] or "null"
      local value_b = part.path and partition.raw_at(b, part.path) or given_b[part.slot] or "null"
      if not compare.same_text(value_a, value_b) then
        return false
      end
    end
  end
  return true
end

---Puts the resolve hook's choice through the rules, since it may be the old document.
---@param classifier cosmid.Classifier
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@param twin cosmid.Document
---@return cosmid.Finding? merge
---@return string? why there is none
local function resolve(classifier, entity, doc, twin)
  local chosen = entity.resolve(doc, twin)
  if not chosen then
    return nil, "resolve chose neither"
  end
  local survivor, new_id = json.parse(chosen), json.get(twin, "id")
  local owner, finding = classifier:classify(survivor)
  local status = finding and reasons.by_code[finding.reason].status or "ok"
  local lands_at = status == "rewrite" and finding and finding.new_id
    or (status == "ok" or status == "kept") and json.get(survivor, "id")
  if
    owner ~= entity
    or lands_at ~= new_id
    or classifier:partition_key(survivor, entity) ~= classifier:partition_key(twin, entity)
  then
    return nil, "the document that resolve chose does not belong at that id"
  end
  local body = finding and finding.new_body or chosen
  if not entity.ttl and (classifier:lifetime(twin) or classifier:lifetime(json.parse(body))) then
    return nil, "it expires, and the rule has no ttl"
  end
  local changes = compare.describe(compare.bodies(json.text(twin), body))
  return {
    reason = "merge",
    detail = changes == "" and "the twin stays as it is" or "in the twin, " .. changes,
    new_id = new_id,
    new_body = body,
    is_transformed = true,
    expires_at = entity.ttl == "preserve" and classifier:deadline(json.parse(body)) or nil,
  }
end

---What becomes of a document whose new id is held by another that stays there.
---@param classifier cosmid.Classifier
---@param doc cosmid.Document
---@param holder cosmid.Document
---@return cosmid.Finding finding a merge, or a conflict
function twins.judge(classifier, doc, holder)
  local entity, finding = classifier:classify(doc)
  local other, held = classifier:classify(holder)
  local new_id = json.get(holder, "id")
  if
    not (entity and finding)
    or other ~= entity
    or held and (reasons.by_code[held.reason].status == "unmatched" or (held.new_id or new_id) ~= new_id)
  then
    return { reason = "taken", detail = "it is " .. (other and "of entity " .. other.name or "of no entity") }
  end
  local moved = finding.new_body or json.text(doc)
  if not have_same_key(entity, json.parse(moved), json.parse(held and held.new_body or json.text(holder))) then
    return { reason = "taken", detail = "it has another key" }
  end
  local is_stranded = ids.is_stranded(new_id) or ids.is_stranded(json.get(doc, "id"))
  local merge, why
  if entity.resolve and not is_stranded then
    if reasons.by_code[finding.reason].status == "blocked" then
      return finding
    end
    merge, why = resolve(classifier, entity, doc, holder)
  end
  local changes = compare.describe(compare.bodies(moved, json.text(holder)))
  local detail = changes == "" and "their content is the same" or "this one -> the twin: " .. changes
  return merge
    or { reason = is_stranded and "stranded_twin" or "twin", detail = why and why .. "; " .. detail or detail }
end

return twins

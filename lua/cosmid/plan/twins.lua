-- Twins: two documents with one key, the old one and the duplicate that the upgraded app added.
local compare = require("cosmid.compare")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local obstacles = require("cosmid.plan.obstacles")
local origins = require("cosmid.plan.origins")
local partition = require("cosmid.partition")
local reasons = require("cosmid.reasons")

local twins = {}

---@param part cosmid.Part
---@param doc cosmid.Document
---@param given table<integer, string>
---@return string value JSON text
local function value_of(part, doc, given)
  if part.path then
    return partition.raw_at(doc, part.path) or "null"
  end
  return given[part.slot] or "null"
end

---@param entity cosmid.Entity
---@param a cosmid.Document
---@param b cosmid.Document
---@return boolean
local function have_same_key(entity, a, b)
  local given_a, given_b = origins.given(entity, a) or {}, origins.given(entity, b) or {}
  for _, part in ipairs(entity.key) do
    -- A key that is the id is equal already, and a document may not have it as a property too.
    local is_id = part == entity.to.own_key
    if not is_id and not compare.same_text(value_of(part, a, given_a), value_of(part, b, given_b)) then
      return false
    end
  end
  return true
end

---@param finding? cosmid.Finding
---@return string
local function status_of(finding)
  return finding and reasons.by_code[finding.reason].status or "ok"
end

---@param doc cosmid.Document
---@param finding? cosmid.Finding
---@return string? id where the rules would leave it, if they can
local function final_id(doc, finding)
  local status = status_of(finding)
  if finding and status == "rewrite" then
    return finding.new_id
  elseif status == "ok" or status == "kept" then
    return json.get(doc, "id")
  end
  return nil
end

---Puts the resolve hook's choice through the rules, since it may be the old document.
---@param classifier cosmid.Classifier
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@param twin cosmid.Document
---@return cosmid.Finding? merge
---@return string? why there is none
local function resolve(classifier, entity, doc, twin)
  local absent = not classifier.facts and origins.absent_partition_level(entity, doc)
  if absent then -- if the rule misnames it, the two may be different tenants' documents
    return nil, ("they have no %s, so the export does not show that they share a partition"):format(absent.name)
  elseif classifier.facts and json.size(doc) + json.size(twin) > obstacles.SURELY_FITS then
    return nil, "together they are over 2 MB, so no batch could undo their merge"
  end
  local chosen = entity.resolve(doc, twin)
  if not chosen then
    return nil, "resolve chose neither"
  end
  local survivor, new_id = json.parse(chosen), json.get(twin, "id")
  local owner, finding = classifier:classify(survivor)
  local is_same_partition = classifier:partition_key(survivor, entity) == classifier:partition_key(twin, entity)
  if owner ~= entity or final_id(survivor, finding) ~= new_id or not is_same_partition then
    return nil, "the document that resolve chose does not belong at that id"
  end
  local body = finding and finding.new_body or chosen
  if not entity.ttl and (classifier:lifetime(twin) or classifier:lifetime(json.parse(body))) then
    return nil, "it expires, and the rule has no ttl"
  end
  local changes = compare.describe(compare.bodies(json.text(twin), body))
  local stored = json.get(survivor, "_etag") == json.get(doc, "_etag") and doc or twin
  return {
    reason = "merge",
    detail = changes == "" and "the twin stays as it is" or "in the twin, " .. changes,
    new_id = new_id,
    new_body = body,
    is_transformed = true,
    expires_at = classifier:deadline_to_keep(entity, stored, json.parse(body)),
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
  local is_leaving = held and held.new_id and held.new_id ~= new_id
  if not (entity and finding) or other ~= entity or is_leaving or status_of(held) == "unmatched" then
    return { reason = "taken", detail = "it is " .. (other and "of entity " .. other.name or "of no entity") }
  end
  local moved = finding.new_body or json.text(doc)
  if not have_same_key(entity, json.parse(moved), json.parse(held and held.new_body or json.text(holder))) then
    return { reason = "taken", detail = "it has another key" }
  end
  local is_stranded = ids.is_stranded(new_id) or ids.is_stranded(json.get(doc, "id"))
  local merge, why
  if entity.resolve and not is_stranded then
    if status_of(finding) == "blocked" then
      return finding
    end
    merge, why = resolve(classifier, entity, doc, holder)
  end
  if merge then
    return merge
  end
  local changes = compare.describe(compare.bodies(moved, json.text(holder)))
  local detail = changes == "" and "their content is the same" or "this one -> the twin: " .. changes
  return { reason = is_stranded and "stranded_twin" or "twin", detail = why and why .. "; " .. detail or detail }
end

return twins

-- What becomes of a document whose stored id the rule accounts for: its new id and content, or that it stays.
local codec = require("cosmid.native.codec")
local compare = require("cosmid.compare")
local failure = require("cosmid.failure")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local obstacles = require("cosmid.plan.obstacles")
local origins = require("cosmid.plan.origins")
local reshape = require("cosmid.plan.reshape")

local outcome = {}

---What a document is when nothing about it changes.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@param id string
---@param given? table<integer, string>
---@return cosmid.Finding? finding none unless its id is marked
function outcome.unchanged(entity, doc, id, given)
  if not codec.is_marked(id) then
    return nil
  elseif ids.is_stranded(id) then
    return { reason = entity.to and "stranded" or "ok_stranded" }
  elseif not entity.unswitched or entity.id or #entity.to.parts == 1 then
    return { reason = "ok" }
  end
  local raw_id = entity.unswitched.recipe:build(doc, given, entity.to.recipe, doc, given) or id
  local status = raw_id == id and "ok" or "kept"
  return { reason = ids.has_escape_sequence(raw_id) and status .. "_literal" or status }
end

---@param entity cosmid.Entity
---@param moved cosmid.Document
---@return cosmid.Difference[] what the transform would do to its own output
local function second_changes(entity, moved)
  local again = entity.transform and entity.transform(moved)
  if not again then
    return {}
  end
  local changes, twice = compare.bodies(json.text(moved), again), json.parse(again)
  if entity.to.own_key and json.get(twice, "id") ~= json.get(moved, "id") then
    changes[#changes + 1] = { path = "id", old = json.raw(moved, "id"), new = json.raw(twice, "id") }
  end
  return changes
end

---Hooks must leave their own output alone, or every run would change the documents again.
---@param path string the rule file
---@param entity cosmid.Entity
---@param moved cosmid.Document with its new id
---@param id string the stored one
local function require_stable(path, entity, moved, id)
  local changes = second_changes(entity, moved)
  if #changes > 0 then
    local message = "%s: %s.transform would change its own output again (%s) for the document %s. Guard it with a "
      .. "field that it sets, as in: if not doc.Migrated then ...; doc.Migrated = true end"
    failure.raise(message, path, entity.name, compare.describe(changes), json.quote(id))
  elseif entity.id and entity.id(moved) ~= json.get(moved, "id") then
    local message =
      "%s: %s.id gives yet another id once the document %s has moved. Build the id from other fields than doc.id"
    failure.raise(message, path, entity.name, json.quote(id))
  end
end

local BUILD_PROBLEMS = { missing = "key_lost", type = "stored_differently", culture = "culture" }

---@param entity cosmid.Entity
---@param origin cosmid.Layout
---@param doc cosmid.Document
---@param given? table<integer, string>
---@param after cosmid.Document
---@return string? id
---@return cosmid.Finding? problem
local function build_id(entity, origin, doc, given, after)
  if entity.id then
    return entity.id(after)
  end
  local given_after = given
  if after ~= doc then
    given_after = origins.given(entity, after)
  end
  local id, problem, at = entity.to.recipe:build(after, given_after, origin.recipe, doc, given)
  if problem then
    return nil, { reason = BUILD_PROBLEMS[problem], detail = "the part is " .. entity.to.parts[at].name }
  end
  return id
end

---Whether a transform has given a document another type, under which its new id would be wrong.
---@param classifier cosmid.Classifier
---@param entity cosmid.Entity
---@param moved cosmid.Document with its new id
---@return boolean
local function is_misplaced(classifier, entity, moved)
  local owner = classifier.claims:owner(moved)
  if owner == entity then
    return false
  elseif owner and owner.to and not owner.to.recipe:matches(moved, origins.given(owner, moved)) then
    return true
  end
  return entity.to.has_type
end

---The finding for a document that gets a new id, new content or both.
---@param classifier cosmid.Classifier
---@param entity cosmid.Entity
---@param origin cosmid.Layout
---@param doc cosmid.Document
---@param after cosmid.Document
---@param id string
---@param new_id string
---@return cosmid.Finding
local function changed(classifier, entity, origin, doc, after, id, new_id)
  local reason = obstacles.find(classifier, entity, origin, doc, after, id, new_id)
  if not reason and new_id == id then
    reason = "new_body"
  elseif not reason then
    local may_be_stranded = origin.escape ~= "all" or id == "" -- saves a search for most documents
    reason = may_be_stranded and ids.is_stranded(id) and "unstrand" or "new_id"
  end
  return {
    reason = reason,
    new_id = new_id,
    expires_at = entity.ttl and classifier:deadline_to_keep(entity, doc, after),
  }
end

---The general case, where a change of format or a hook may edit the content.
---@param classifier cosmid.Classifier
---@param entity cosmid.Entity
---@param origin cosmid.Layout
---@param doc cosmid.Document
---@param id string
---@param given? table<integer, string>
---@return cosmid.Finding?
local function with_edits(classifier, entity, origin, doc, id, given)
  local target = entity.to --[[@as cosmid.Layout]]
  local reshaped = origin == target and doc or reshape.forward(entity, doc, origin)
  if not reshaped then
    return { reason = "two_types" }
  end
  local transformed = entity.transform and entity.transform(reshaped)
  if origin == target and not transformed and not entity.id then
    return outcome.unchanged(entity, doc, id, given)
  end
  local after = transformed and json.parse(transformed) or reshaped
  local new_id, problem = build_id(entity, origin, doc, given, after)
  if not new_id then
    return problem
  elseif transformed and not entity.id and json.get(after, "id") ~= id and json.get(after, "id") ~= new_id then
    local message = "%s: %s.transform sets the id of the document %s, but the id is built from the key. Change the "
      .. "key's properties, or give the new id with id(doc)"
    failure.raise(message, classifier.model.path, entity.name, json.quote(id))
  end

  local detail = after ~= doc and compare.describe(compare.bodies(json.text(doc), json.text(after))) or ""
  if new_id == id and detail == "" then
    local obstacle = obstacles.of_layouts(origin, target, doc)
    return obstacle and { reason = obstacle } or outcome.unchanged(entity, doc, id, given)
  end

  if after ~= doc or entity.transform or entity.id then
    after = reshape.with(after, "id", new_id == id and json.raw(doc, "id") or json.quote(new_id))
  end
  if transformed and not entity.id and is_misplaced(classifier, entity, after) then
    return { reason = "retyped" }
  end
  local finding = changed(classifier, entity, origin, doc, after, id, new_id)
  if after ~= doc then
    -- Keeping a deadline shortens the ttl, which the hooks must leave alone too.
    local written = finding.expires_at and reshape.with(after, "ttl", "1") or after
    require_stable(classifier.model.path, entity, written, id)
  end
  if detail ~= "" then
    finding.new_body, finding.detail, finding.is_transformed = json.text(after), detail, transformed ~= nil
  end
  return finding
end

---@param classifier cosmid.Classifier
---@param entity cosmid.Entity
---@param origin cosmid.Layout the one that gives the stored id
---@param doc cosmid.Document
---@param id string
---@param given? table<integer, string>
---@return cosmid.Finding? finding none if the document is right and its id is not marked
function outcome.of(classifier, entity, origin, doc, id, given)
  if entity.may_edit then
    return with_edits(classifier, entity, origin, doc, id, given)
  elseif origin == entity.to then
    return outcome.unchanged(entity, doc, id, given)
  end
  local new_id, problem = build_id(entity, origin, doc, given, doc)
  return new_id and changed(classifier, entity, origin, doc, doc, id, new_id) or problem
end

return outcome

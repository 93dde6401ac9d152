-- Decides what one document is. Every command that needs to know asks here.
local claims = require("cosmid.plan.claims")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local origins = require("cosmid.plan.origins")
local outcome = require("cosmid.plan.outcome")
local partition = require("cosmid.partition")

local classify = {}

---@class cosmid.Finding
---@field reason string a code from cosmid.reasons, which gives the status
---@field detail? string
---@field new_id? string
---@field new_body? string the document as it will be, if more than its id changes
---@field is_transformed? boolean a hook made that change
---@field expires_at? integer the deadline to keep

---What a live container adds to the rules.
---@class cosmid.Facts
---@field partition_key cosmid.Part[]
---@field is_system_key? boolean
---@field default_ttl? integer none where nothing expires

---@class cosmid.Classifier
---@field claims cosmid.Claims
---@field model cosmid.Model
---@field facts? cosmid.Facts
---@field is_partitioned_on_id boolean whether the live container is
---@field private shared_partition_key? cosmid.Part[] what an export's unclaimed documents are taken to have
local Classifier = {}
Classifier.__index = Classifier

---The partition key that all the entities have, if they have the same.
---@param entities cosmid.Entity[]
---@return cosmid.Part[]?
local function shared_partition_key(entities)
  local shared, shared_names
  for _, entity in ipairs(entities) do
    if entity.to then
      local names = ""
      for _, part in ipairs(entity.partition_key) do
        names = names .. part.name .. "\0"
      end
      if entity.computed or names ~= (shared_names or names) then
        return nil
      end
      shared, shared_names = entity.partition_key, names
    end
  end
  return shared
end

---@param model cosmid.Model
---@param entities cosmid.Entity[] those that can claim the documents at hand
---@param facts? cosmid.Facts none for an export
---@return cosmid.Classifier
function classify.new(model, entities, facts)
  local self = { model = model, facts = facts, claims = claims.new(entities, model.path) }
  self.shared_partition_key = shared_partition_key(entities)
  self.is_partitioned_on_id = facts ~= nil and partition.includes_id(facts.partition_key)
  return setmetatable(self, Classifier)
end

---@param doc cosmid.Document
---@param entity? cosmid.Entity
---@return string? key none if an export's rules cannot tell
function Classifier:partition_key(doc, entity)
  if self.facts then
    return partition.key_of(doc, self.facts.partition_key, self.facts.is_system_key)
  end
  if entity and (entity.to or entity.partition_key[1]) then -- an ignored entity need not state it
    return partition.key_of(doc, entity.partition_key)
  end
  return self.shared_partition_key and partition.key_of(doc, self.shared_partition_key)
end

---@param doc cosmid.Document
---@return integer? seconds how long it lives after a write
function Classifier:lifetime(doc)
  local default = self.facts and self.facts.default_ttl
  if self.facts and not default then
    return nil
  end
  local own = json.get(doc, "ttl")
  local seconds = type(own) == "number" and math.tointeger(own) or default
  return seconds and seconds > 0 and seconds or nil
end

---When a document that was read from the service expires.
---@param doc cosmid.Document
---@return integer?
function Classifier:deadline(doc)
  local written, lifetime = math.tointeger(json.get(doc, "_ts")), self:lifetime(doc)
  return self.facts and written and lifetime and written + lifetime or nil
end

---The deadline that a rewrite must keep. A `ttl` that a hook has set is written as it is, and counts from the write.
---@param entity cosmid.Entity
---@param doc cosmid.Document as it is stored
---@param after cosmid.Document as it will be
---@return integer?
function Classifier:deadline_to_keep(entity, doc, after)
  return entity.ttl == "preserve" and json.raw(after, "ttl") == json.raw(doc, "ttl") and self:deadline(doc) or nil
end

---@private
---@param doc cosmid.Document
---@param id string
---@return cosmid.Finding
function Classifier:unruled(doc, id)
  local entity, field = self.claims:named_in_other_field(doc)
  if entity then
    return { reason = "unruled_field", detail = ("its %s names %s"):format(field, entity.name) }
  elseif ids.has_escape_sequence(id) then
    return { reason = "unruled_escaped" }
  elseif self.model.oldest < 10 then
    return { reason = "unruled_old" }
  elseif self.model.escapes and ids.is_raw_join(id) then
    return { reason = "unruled_raw" }
  end
  return { reason = ids.is_stranded(id) and "unruled_stranded" or "unruled" }
end

---Judges one document alone; cosmid.plan.conflicts then judges them together.
---@param doc cosmid.Document
---@return cosmid.Entity? entity
---@return cosmid.Finding? finding none if the document is right and its id is not marked
function Classifier:classify(doc)
  local id = json.get(doc, "id")
  local entity, rival = self.claims:owner(doc)
  if type(id) ~= "string" then
    return entity, { reason = "no_id" }
  elseif not entity then
    return nil, self:unruled(doc, id)
  elseif rival then
    return entity, { reason = "claimed_twice", detail = "the other is " .. rival.name }
  elseif not entity.to then
    return entity, outcome.unchanged(entity, doc, id)
  end
  local given = entity.computed and origins.given(entity, doc)
  local origin = origins.find(entity, doc, given)
  if not origin then
    local finding = origins.explain(entity, doc, given)
    if not (entity.id and finding.reason == "no_format" and entity.id(doc) == id) then
      return entity, finding
    end
    origin = entity.from[1] -- the id hook has moved it already
  end
  local finding = outcome.of(self, entity, origin, doc, id, given)
  if finding and finding.new_id and not self.facts then -- a live container has vouched for the rule's partition key
    return entity, origins.explain_partition(entity, doc) or finding
  end
  return entity, finding
end

return classify

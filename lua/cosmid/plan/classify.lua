-- Decides what one document is. Every command that needs to know asks here.
local claims = require("cosmid.plan.claims")
local codec = require("cosmid.native.codec")
local compare = require("cosmid.compare")
local failure = require("cosmid.failure")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local partition = require("cosmid.partition")
local reshape = require("cosmid.plan.reshape")
local text = require("cosmid.text")

local classify = {}

local MAX_DOCUMENT = 2 * 1024 * 1024 - 1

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
---@field private model cosmid.Model
---@field private facts? cosmid.Facts
---@field private shared_partition_key? cosmid.Part[] what an export's unclaimed documents are taken to have
local Classifier = {}
Classifier.__index = Classifier

---@param entities cosmid.Entity[]
---@return cosmid.Part[]?
local function shared_partition_key(entities)
  local shared, names
  for _, entity in ipairs(entities) do
    local own = {}
    for i, part in ipairs(entity.partition_key) do
      own[i] = part.path and part.name or entity.name
    end
    if entity.to and (entity.computed or names and names ~= table.concat(own, "\0")) then
      return nil
    elseif entity.to then
      shared, names = entity.partition_key, table.concat(own, "\0")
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
  return setmetatable(self, Classifier)
end

---@param doc cosmid.Document
---@param entity? cosmid.Entity
---@return string? key none if an export's rules cannot tell
function Classifier:partition_key(doc, entity)
  if self.facts then
    return partition.key_of(doc, self.facts.partition_key, self.facts.is_system_key)
  end
  local is_known = entity and (entity.to or entity.partition_key[1])
  local parts = entity and is_known and entity.partition_key or self.shared_partition_key
  return parts and partition.key_of(doc, parts)
end

---The values of the key functions, by slot.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@return table<integer, string>?
function classify.given(entity, doc)
  if not entity.computed then
    return nil
  end
  local given = {}
  for _, part in ipairs(entity.computed) do
    given[part.slot] = part.compute(doc)
  end
  return given
end

---Reading a lone key from the id matches any id, so it must not excuse an old document whose key the rule misnames.
---@param entity cosmid.Entity
---@param layout cosmid.Layout
---@param doc cosmid.Document
---@return boolean
local function is_misread(entity, layout, doc)
  if not (entity.crosses_9 and reshape.absent_key(layout, doc)) then
    return false
  elseif not claims.id_may_mislead(entity) then
    return layout.field ~= nil and not json.raw(doc, layout.field)
  end
  local id, discriminator = json.get(doc, "id"), entity.discriminator
  local prefix = discriminator and (discriminator.name or discriminator.value) .. "|"
  return prefix and id:sub(1, #prefix) == prefix or ids.has_escape_sequence(id) or id:find("^|", 1, true) ~= nil
end

---The layout that gives the stored id: the target's, or else an old one.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@param given? table<integer, string>
---@return cosmid.Layout?
local function find_origin(entity, doc, given)
  local target = entity.to --[[@as cosmid.Layout]]
  if
    target.recipe:matches(doc, given)
    and not reshape.old_field(entity, doc)
    and not is_misread(entity, target, doc)
  then
    return target
  end
  for _, layout in ipairs(entity.from) do
    if layout.recipe:matches(doc, given) and not is_misread(entity, layout, doc) then
      return layout
    end
  end
  return nil
end

---@param entity cosmid.Entity
---@param doc cosmid.Document
---@param given? table<integer, string>
---@return cosmid.Finding
local function explain_unmatched(entity, doc, given)
  local layout = entity.from[1]
  local _, problem, at = layout.recipe:matches(doc, given)
  if not problem then
    local id = layout.recipe:build(doc, given)
    return { reason = "no_format", detail = id and ("%s would write %s"):format(layout.format.name, json.quote(id)) }
  end
  local part, names = layout.parts[at], {}
  if problem == "type" then
    return { reason = "key_type", detail = ("%s is no %s"):format(part.name, part.type or "key value") }
  end
  for i = 1, json.count(doc) do
    names[i] = json.name(doc, i)
  end
  local nearest = part.path and text.nearest(part.name, names)
  local hint = nearest and nearest ~= "id" and ('; did you mean "%s"?'):format(nearest) or ""
  return { reason = "key_missing", detail = ("it has no %s%s"):format(part.name, hint) }
end

---What a document is when nothing about it changes.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@param id string
---@param given? table<integer, string>
---@return cosmid.Finding?
local function settled(entity, doc, id, given)
  if not codec.is_marked(id) then
    return nil
  elseif ids.is_stranded(id) then
    return { reason = entity.to and "stranded" or "ok_stranded" }
  end
  local has_switch = entity.unswitched and not entity.id and #entity.to.parts > 1
  local raw_id = has_switch and entity.unswitched.recipe:build(doc, given, entity.to.recipe, doc, given)
  if not raw_id then
    return { reason = "ok" }
  end
  return { reason = (raw_id == id and "ok" or "kept") .. (ids.has_escape_sequence(raw_id) and "_literal" or "") }
end

---Hooks must leave their own output alone, or every run would change the documents again.
---@private
---@param entity cosmid.Entity
---@param moved cosmid.Document with its new id
---@param id string the stored one
function Classifier:require_stable(entity, moved, id)
  local again = entity.transform and entity.transform(moved)
  local changes = again and compare.bodies(json.text(moved), again) or {}
  if again and json.get(json.parse(again), "id") ~= json.get(moved, "id") and entity.to.own_key then
    changes[#changes + 1] = { path = "id", old = json.raw(moved, "id"), new = json.raw(json.parse(again), "id") }
  end
  if #changes > 0 then
    failure.raise(
      "%s: %s.transform would change its own output again (%s) for the document %s. Guard it with a field that it "
        .. "sets, as in: if not doc.Migrated then ...; doc.Migrated = true end",
      self.model.path,
      entity.name,
      compare.describe(changes),
      json.quote(id)
    )
  elseif entity.id and entity.id(moved) ~= json.get(moved, "id") then
    failure.raise(
      "%s: %s.id gives yet another id once the document %s has moved. Build the id from other fields than doc.id",
      self.model.path,
      entity.name,
      json.quote(id)
    )
  end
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

---Why a change cannot be made safely.
---@private
---@param entity cosmid.Entity
---@param origin cosmid.Layout
---@param doc cosmid.Document
---@param after cosmid.Document the new content; its id is the new one too unless it is `doc`
---@param id string
---@param new_id string
---@return string? reason
function Classifier:obstacle(entity, origin, doc, after, id, new_id)
  local target = entity.to --[[@as cosmid.Layout]]
  local problem = new_id ~= id and ids.problem(new_id, self.model.is_direct) or ids.is_stranded(new_id) and "stranded"
  if problem then
    local switch_helps = target.format.name == "ef11" and #target.parts > 1 and not entity.id
    return problem == "slash" and not switch_helps and "lone_slash" or problem
  elseif target.own_key and target.own_key.is_partition_key and not origin.own_key then
    return "partition_path"
  elseif after ~= doc and self:partition_key(after, entity) ~= self:partition_key(doc, entity) then
    return "partition"
  end
  for _, part in ipairs(self.facts and self.facts.partition_key or entity.partition_key) do
    if part.name == "id" and new_id ~= id then
      return "partition"
    end
  end
  if not entity.ttl and (self:lifetime(doc) or after ~= doc and self:lifetime(after)) then
    return "expires"
  elseif
    self.facts
    and json.size(after) > MAX_DOCUMENT - 4096
    and #reshape.for_writing(after, new_id) > MAX_DOCUMENT
  then
    return "too_large"
  end
  return nil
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
  local given_after = after == doc and given or classify.given(entity, after)
  local id, problem, at = entity.to.recipe:build(after, given_after, origin.recipe, doc, given)
  return id, problem and { reason = BUILD_PROBLEMS[problem], detail = "the part is " .. entity.to.parts[at].name }
end

---Works out what becomes of a document whose stored id the rule accounts for.
---@private
---@param entity cosmid.Entity
---@param origin cosmid.Layout
---@param doc cosmid.Document
---@param id string
---@param given? table<integer, string>
---@return cosmid.Finding?
function Classifier:migrate(entity, origin, doc, id, given)
  local reshaped = origin == entity.to and doc or reshape.forward(entity, doc, origin)
  if not reshaped then
    return { reason = "two_types" }
  end
  local transformed = entity.transform and entity.transform(reshaped)
  if origin == entity.to and not transformed and not entity.id then
    return settled(entity, doc, id, given)
  end
  local after = transformed and json.parse(transformed) or reshaped
  local new_id, problem = build_id(entity, origin, doc, given, after)
  if not new_id then
    return problem
  end
  local changes = after ~= doc and compare.bodies(json.text(doc), json.text(after)) or nil
  if new_id == id and not (changes and changes[1]) then
    return settled(entity, doc, id, given)
  elseif transformed and entity.to.type_text and not entity.id and self.claims:owner(after) ~= entity then
    return { reason = "retyped" }
  end

  if after ~= doc or entity.transform or entity.id then
    after = reshape.with(after, "id", new_id == id and json.raw(doc, "id") or json.quote(new_id))
    self:require_stable(entity, after, id)
  end
  local finding = { new_id = new_id, reason = self:obstacle(entity, origin, doc, after, id, new_id) }
  finding.reason = finding.reason or new_id == id and "new_body" or ids.is_stranded(id) and "unstrand" or "new_id"
  if changes and changes[1] then
    finding.new_body, finding.detail = json.text(after), compare.describe(changes)
    finding.is_transformed = transformed ~= nil
  end
  finding.expires_at = entity.ttl == "preserve" and self:deadline(after) or nil
  return finding
end

---When a document that was read from the service expires.
---@param doc cosmid.Document
---@return integer?
function Classifier:deadline(doc)
  local written, lifetime = math.tointeger(json.get(doc, "_ts")), self:lifetime(doc)
  return self.facts and written and lifetime and written + lifetime or nil
end

---@private
---@param id string
---@return cosmid.Finding
function Classifier:unruled(id)
  if ids.has_escape_sequence(id) then
    return { reason = "unruled_escaped" }
  end
  return { reason = self.model.oldest < 10 and "unruled_old" or ids.is_stranded(id) and "unruled_stranded" or "unruled" }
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
    return nil, self:unruled(id)
  elseif rival then
    return entity, { reason = "claimed_twice", detail = "the other is " .. rival.name }
  elseif not entity.to then
    return entity, settled(entity, doc, id)
  end
  local given = entity.computed and classify.given(entity, doc)
  local origin = find_origin(entity, doc, given)
  if not origin then
    local finding = explain_unmatched(entity, doc, given)
    if not (entity.id and finding.reason == "no_format" and entity.id(doc) == id) then
      return entity, finding
    end
    origin = entity.from[1] -- the id hook has moved it already
  end
  return entity, self:migrate(entity, origin, doc, id, given)
end

return classify

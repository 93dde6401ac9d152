-- Which entity a document belongs to: by a match hook first, then by discriminator, then the one that has neither.
local codec = require("cosmid.native.codec")
local failure = require("cosmid.failure")
local json = require("cosmid.native.json")

local claims = {}

local DEFAULT_FIELDS = { "Discriminator", "$type" }

---@class cosmid.Claims
---@field sieve cosmid.native.Sieve
---@field entities cosmid.Entity[] the owner of each of the sieve's claims
---@field private by_value table<any, cosmid.Entity> of the discriminator; none is ignored
---@field private matchers cosmid.Entity[]
local Claims = {}
Claims.__index = Claims

---Whether the codec alone can tell that a document of this entity is right.
---@param entity cosmid.Entity
---@return boolean
local function is_declarative(entity)
  local to = entity.to
  -- A key that is read from the id matches any id, even one from before EF 9.
  return not to or not (entity.transform or entity.id or entity.computed or entity.crosses_9 and to.own_key)
end

---One claim for each field that an entity's discriminator may be in. The targets' fields come first.
---@param entities cosmid.Entity[] those without a match hook
---@param may_pass boolean
---@return cosmid.native.Claim[]
local function list_claims(entities, may_pass)
  local list = {}
  for _, entity in ipairs(entities) do
    local discriminator, recipe = entity.discriminator, entity.to and entity.to.recipe
    local passes = may_pass and is_declarative(entity)
    if not discriminator then
      list[#list + 1] = { entity = entity, order = "last " .. entity.name, may_pass = passes, recipe = recipe }
    else
      for rank, field in ipairs(discriminator.fields) do
        list[#list + 1] = {
          entity = entity,
          order = ("%d %s %s"):format(rank, field, entity.name),
          field = field,
          value = tostring(discriminator.value),
          is_string = type(discriminator.value) == "string",
          may_pass = passes and (rank == 1 or not entity.to), -- an old field is to be renamed
          recipe = recipe,
        }
      end
    end
  end
  table.sort(list, function(a, b)
    return a.order < b.order
  end)
  return list
end

---@param list cosmid.native.Claim[]
---@param path string
local function refuse_rivals(list, path)
  local seen = {}
  for _, claim in ipairs(list) do
    local mark = ("%s\0%s\0%s"):format(claim.field, claim.value, claim.is_string)
    local rival = seen[mark]
    if rival then
      local fix = rival.container == claim.entity.container and "Give them different discriminators, or a match hook"
        or "Say which container the export is from, with --container"
      failure.raise("%s: entities %s and %s claim the same documents. %s", path, rival.name, claim.entity.name, fix)
    end
    seen[mark] = claim.entity
  end
end

---@param entities cosmid.Entity[]
---@param path string the rule file, for messages
---@return cosmid.Claims
function claims.new(entities, path)
  local matchers, others, by_value = {}, {}, {}
  for _, entity in ipairs(entities) do
    table.insert(entity.match and matchers or others, entity)
    if entity.to and entity.discriminator then
      by_value[entity.discriminator.value] = entity
    end
  end
  local list = list_claims(others, #matchers == 0)
  refuse_rivals(list, path)
  local self =
    setmetatable({ sieve = codec.sieve(list), entities = {}, matchers = matchers, by_value = by_value }, Claims)
  for i, claim in ipairs(list) do
    self.entities[i] = claim.entity
  end
  return self
end

---A match hook narrows a discriminator value that the rule states, and otherwise stands in for it.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@return boolean
local function matches(entity, doc)
  local discriminator = entity.discriminator
  if not (discriminator and discriminator.is_stated) then
    return entity.match(doc)
  end
  for _, field in ipairs(discriminator.fields) do
    if json.get(doc, field) == discriminator.value then
      return entity.match(doc)
    end
  end
  return false
end

---@param doc cosmid.Document
---@return cosmid.Entity? entity
---@return cosmid.Entity? rival a second one that claims it
function Claims:owner(doc)
  local found
  for i = 1, #self.matchers do
    if matches(self.matchers[i], doc) then
      if found then
        return found, self.matchers[i]
      end
      found = self.matchers[i]
    end
  end
  local claim = not found and self.sieve:claim(doc)
  return claim and claim.entity or found
end

---The entity that would claim a document, if it read its discriminator from the other of EF's two default fields.
---@param doc cosmid.Document
---@return cosmid.Entity?
---@return string? field
function Claims:named_in_other_field(doc)
  for _, field in ipairs(DEFAULT_FIELDS) do
    local entity = self.by_value[json.get(doc, field)]
    if entity and not entity.discriminator.is_field[field] then
      return entity, field
    end
  end
  return nil
end

return claims

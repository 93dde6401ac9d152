-- Which format wrote a document's stored id, or why none of the rule's formats can have.
local formats = require("cosmid.ef.formats")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local partition = require("cosmid.partition")
local reshape = require("cosmid.plan.reshape")
local text = require("cosmid.text")

local origins = {}

---The values of the key functions as JSON text, by slot.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@return table<integer, string>?
function origins.given(entity, doc)
  if not entity.computed then
    return nil
  end
  local given = {}
  for _, part in ipairs(entity.computed) do
    given[part.slot] = part.compute(doc)
  end
  return given
end

---Whether an id shows signs of having been generated before EF 9: the type in front, or an escape.
---@param entity cosmid.Entity
---@param id string
---@return boolean
local function looks_generated(entity, id)
  local discriminator = entity.discriminator
  if discriminator and id:find((discriminator.name or discriminator.value) .. "|", 1, true) == 1 then
    return true
  end
  return ids.has_escape_sequence(id) or id:find("^|", 1, true) ~= nil
end

---Whether a document from before EF 9 only seems to fit a layout that stores its lone key as the id.
---@param entity cosmid.Entity one that crosses EF 9
---@param layout cosmid.Layout
---@param doc cosmid.Document
---@return boolean
local function is_misread(entity, layout, doc)
  local key = layout.own_key
  if not (key and key.path) or key.name == "id" then
    return false
  end
  local value = partition.raw_at(doc, key.path)
  if value then
    -- Without a discriminator the id can be the same, but the old document is partitioned on its own property.
    return key.is_partition_key == true and not entity.discriminator and value:sub(1, 1) == '"'
  end
  -- Reading the key from the id matches any id, so it must not excuse a document whose key the rule misnames.
  if layout.id_may_mislead or json.raw(doc, layout.field) and json.raw(doc, "Discriminator") then
    return looks_generated(entity, json.get(doc, "id"))
  end
  return not json.raw(doc, layout.field)
end

---Whether some value of a document, at any depth, is a whole part of an escaped id.
---@param doc cosmid.Document
---@param parts string the id between two pipes
---@param skipped? string a member's name
---@return boolean
local function spells_a_part(doc, parts, skipped)
  for i = 1, json.count(doc) do
    local value = json.get(doc, i)
    if json.kind(value) == "object" then
      if spells_a_part(value, parts) then
        return true
      end
    elseif json.name(doc, i) ~= skipped and value ~= "" and (type(value) == "string" or type(value) == "number") then
      local part = formats.join(formats.by_name.ef9, { tostring(value) })
      if parts:find("|" .. part .. "|", 1, true) then
        return true
      end
    end
  end
  return false
end

---Whether an id was, by all signs, generated from the document's own properties, and is not the lone key that the rule
---takes it for because it names a property that is not there.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@return boolean
local function hides_generated_id(entity, doc)
  local id = reshape.absent_key(entity.to, doc) and json.get(doc, "id")
  if not (id and ids.has_escape_sequence(id)) then
    return false
  end
  local may_be_escaped = id:find("|", 1, true) ~= nil
  for _, layout in ipairs(entity.from) do
    may_be_escaped = may_be_escaped or layout.format.lone_escape == "all"
  end
  return may_be_escaped and spells_a_part(doc, "|" .. id .. "|", "id")
end

---The layout that gives the stored id: the target's, or else an old one.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@param given? table<integer, string>
---@return cosmid.Layout?
function origins.find(entity, doc, given)
  local target, from, crosses_9 = entity.to, entity.from, entity.crosses_9
  ---@cast target cosmid.Layout
  if target.own_key and hides_generated_id(entity, doc) then
    return nil
  elseif target.recipe:matches(doc, given) then
    local has_old_field = entity.renames and reshape.old_field(entity, doc)
    if not has_old_field and not (crosses_9 and is_misread(entity, target, doc)) then
      return target
    end
  end
  for i = 1, #from do
    if from[i].recipe:matches(doc, given) and not (crosses_9 and is_misread(entity, from[i], doc)) then
      return from[i]
    end
  end
  return nil
end

---The old layout that a document is most likely meant to have, to explain a mismatch by.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@return cosmid.Layout
local function likeliest(entity, doc)
  for _, layout in ipairs(entity.from) do
    local has_field = not layout.field or json.raw(doc, layout.field)
    if has_field and not (entity.crosses_9 and is_misread(entity, layout, doc)) then
      return layout
    end
  end
  return entity.from[1]
end

---@param part cosmid.Part
---@param doc cosmid.Document
---@return string
local function describe_missing(part, doc)
  local names = {}
  for i = 1, json.count(doc) do
    names[i] = json.name(doc, i)
  end
  local nearest = part.path and text.nearest(part.name, names)
  if nearest and nearest ~= "id" then
    return ('it has no %s; did you mean "%s"?'):format(part.name, nearest)
  end
  return "it has no " .. part.name
end

---@param entity cosmid.Entity
---@param doc cosmid.Document
---@return cosmid.Part? part a level of the partition key that the document lacks
function origins.absent_partition_level(entity, doc)
  local parts = entity.partition_key
  for i = 1, #parts do
    local part = parts[i]
    if part.path and not part.or_id and not partition.raw_at(doc, part.path) then
      return part
    end
  end
  return nil
end

---A part of the key that is also in the partition key does not reach the id, so a match says nothing of it.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@return cosmid.Finding? problem
function origins.explain_partition(entity, doc)
  local absent = origins.absent_partition_level(entity, doc)
  if not absent then
    return nil
  end
  for _, part in ipairs(entity.key) do
    if part == absent then
      return { reason = "key_missing", detail = describe_missing(part, doc) }
    end
  end
  return nil
end

---Why a document has no origin.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@param given? table<integer, string>
---@return cosmid.Finding
function origins.explain(entity, doc, given)
  if hides_generated_id(entity, doc) then
    return { reason = "key_missing", detail = describe_missing(entity.to.own_key, doc) }
  end
  local layout = likeliest(entity, doc)
  local _, problem, at = layout.recipe:matches(doc, given)
  local part = layout.parts[at]
  if problem == "type" then
    return { reason = "key_type", detail = ("%s is no %s"):format(part.name, part.type or "key value") }
  elseif problem then
    return { reason = "key_missing", detail = describe_missing(part, doc) }
  end
  local id = layout.recipe:build(doc, given)
  return { reason = "no_format", detail = id and ("%s would write %s"):format(layout.format.name, json.quote(id)) }
end

return origins

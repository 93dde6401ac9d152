-- The edits that a change of format makes to a document besides its id, and how to undo them.
local compare = require("cosmid.compare")
local json = require("cosmid.native.json")

local reshape = {}

---The field that holds the discriminator, where that is not the target's.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@return string?
function reshape.old_field(entity, doc)
  local fields = entity.discriminator and entity.discriminator.fields
  if not fields or not fields[2] or json.get(doc, fields[1]) == entity.discriminator.value then
    return nil
  end
  for i = 2, #fields do
    if json.raw(doc, fields[i]) then
      return fields[i]
    end
  end
  return nil
end

---@param doc cosmid.Document
---@param name string
---@param value string JSON text
---@return cosmid.Document
function reshape.with(doc, name, value)
  return (json.parse(json.splice(doc, { name, value })))
end

---The lone key's property, if the document has that key only as its id.
---@param layout cosmid.Layout
---@param doc cosmid.Document
---@return string?
function reshape.absent_key(layout, doc)
  local path = layout.own_key and layout.own_key.path
  if path and #path == 1 and not json.raw(doc, path[1]) then
    return path[1]
  end
  return nil
end

---Renames the discriminator, and gives a key that was only the id its own property if the target needs one.
---@param entity cosmid.Entity
---@param doc cosmid.Document
---@param origin cosmid.Layout the layout that gives its stored id
---@return cosmid.Document? reshaped nothing if the target's discriminator field is taken
function reshape.forward(entity, doc, origin)
  local key = origin ~= entity.to and not entity.to.own_key and reshape.absent_key(origin, doc)
  if key then
    doc = reshape.with(doc, key, json.raw(doc, "id") --[[@as string]])
  end
  local old_field, new_field = reshape.old_field(entity, doc), entity.to.field
  if not old_field or not new_field then
    return doc
  end
  if json.raw(doc, new_field) then
    return nil
  end
  return (json.parse(json.rename(doc, old_field, new_field)))
end

---Takes a document that was edited after its move back to the old format, keeping those edits.
---@param entity cosmid.Entity
---@param edited cosmid.Document
---@param original cosmid.Document as it was before the move
---@return cosmid.Document
function reshape.back(entity, edited, original)
  local old_field, new_field = reshape.old_field(entity, original), entity.to.field
  if old_field and new_field and json.raw(edited, new_field) and not json.raw(edited, old_field) then
    edited = json.parse(json.rename(edited, new_field, old_field))
  end
  -- The new app drops the properties that it does not map: the old discriminator, and a key that became the id.
  local dropped = { reshape.absent_key(entity.to, edited) }
  for _, name in ipairs(entity.discriminator and entity.discriminator.fields or {}) do
    dropped[#dropped + 1] = name
  end
  for _, name in ipairs(dropped) do
    local value = json.raw(original, name)
    if value and not json.raw(edited, name) then
      edited = reshape.with(edited, name, value)
    end
  end
  return reshape.with(edited, "id", json.raw(original, "id") --[[@as string]])
end

local WRITTEN = { "id", "" }
for _, name in ipairs(compare.SYSTEM_FIELDS) do
  table.move({ name, false }, 1, 2, #WRITTEN + 1, WRITTEN)
end

---The body to send: with this id, and without the system fields.
---@param doc cosmid.Document
---@param id string
---@return string
function reshape.for_writing(doc, id)
  WRITTEN[2] = json.get(doc, "id") == id and json.raw(doc, "id") or json.quote(id)
  return json.splice(doc, WRITTEN)
end

return reshape

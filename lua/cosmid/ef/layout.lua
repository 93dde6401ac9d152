-- Which values make up an entity's id under one format. The codec turns them into text.
local codec = require("cosmid.native.codec")
local document = require("cosmid.document")
local formats = require("cosmid.ef.formats")

local layout = {}

---@class cosmid.Layout
---@field format cosmid.Format
---@field recipe cosmid.native.Recipe
---@field parts cosmid.Part[] in the id's order, the type included
---@field field? string where this format keeps the discriminator
---@field type_text? string the id's first part, where that is the type
---@field own_key? cosmid.Part the key part that is stored as the id itself

---The key parts that reach the id: those outside the partition key or, failing that, the partition key.
---@param entity cosmid.Entity
---@param format cosmid.Format
---@return cosmid.Part[]
local function id_parts(entity, format)
  local parts = {}
  for _, part in ipairs(entity.key) do
    if part.name == "id" then
      return { part }
    end
    parts[#parts + 1] = not part.is_partition_key and part or nil
  end
  return (#parts > 0 or format.major < 5) and parts or table.move(entity.partition_key, 1, #entity.partition_key, 1, {})
end

---@param entity cosmid.Entity
---@param part cosmid.Part
---@return boolean
local function is_discriminator(entity, part)
  return entity.discriminator and entity.discriminator.is_field[part.name] or false
end

---The type's text in the id, if it is there.
---@param entity cosmid.Entity
---@param format cosmid.Format
---@return string?
local function type_text(entity, format)
  local discriminator = entity.discriminator
  for _, part in ipairs(entity.key) do
    if part.name == "id" or is_discriminator(entity, part) then
      return nil
    end
  end
  if not discriminator then
    return nil
  end
  local value = discriminator.name or discriminator.value
  if not formats.is_before_9(format) then
    value = ({ type = discriminator.value, root = entity.root })[entity.discriminator_in_id]
  end
  return value and tostring(value)
end

---@param entity cosmid.Entity
---@param format cosmid.Format
---@param parts cosmid.Part[]
---@return cosmid.Part?
local function own_key(entity, format, parts)
  local part = #parts == 1 and parts[1].slot and parts[1]
  local is_mapped = part and not formats.is_before_9(format) and not entity.shadow_id and formats.is_string(part.type)
  return part and (is_mapped or part.name == "id") and part or nil
end

---@param entity cosmid.Entity
---@param format cosmid.Format
---@param field? string the discriminator's
---@return cosmid.Layout
function layout.new(entity, format, field)
  local self =
    { format = format, field = field, parts = id_parts(entity, format), type_text = type_text(entity, format) }
  if self.type_text then
    table.insert(self.parts, 1, { name = "the discriminator", literal = self.type_text })
  end
  self.own_key = own_key(entity, format, self.parts)

  local specs = {}
  for i, part in ipairs(self.parts) do
    local literal = part.literal or is_discriminator(entity, part) and entity.discriminator.value
    local kind = formats.kind(part.type, format)
    -- EF 9 turned byte[] keys into base64 and left other arrays alone, and only a type tells which this is.
    local is_ambiguous = kind == "any" and entity.crosses_9 and not formats.is_before_9(format)
    specs[i] = literal and { literal = document.text(literal) }
      or { path = part.path, slot = part.slot, kind = is_ambiguous and "scalar" or kind, or_id = part == self.own_key }
  end
  self.recipe = codec.recipe(self.own_key and "none" or #specs == 1 and format.lone_escape or format.escape, specs)
  return self
end

return layout

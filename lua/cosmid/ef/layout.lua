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
---@field escape cosmid.native.Escape
---@field has_type boolean whether the id holds the type, in front or as a part of the key
---@field id_may_mislead? boolean whether only its id can tell a document that lacks `own_key` from an old one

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
    if not part.is_partition_key then
      parts[#parts + 1] = part
    end
  end
  if #parts == 0 and format.major >= 5 then
    return { table.unpack(entity.partition_key) }
  end
  return parts
end

---@param entity cosmid.Entity
---@param part cosmid.Part
---@return boolean
local function is_discriminator(entity, part)
  return entity.discriminator ~= nil and entity.discriminator.is_field[part.name] == true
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
  if formats.is_before_9(format) then
    return discriminator.name or tostring(discriminator.value)
  elseif entity.discriminator_in_id then
    return tostring(entity.discriminator_in_id == "root" and entity.root or discriminator.value)
  end
  return nil
end

---@param entity cosmid.Entity
---@param format cosmid.Format
---@param parts cosmid.Part[]
---@return cosmid.Part?
local function own_key(entity, format, parts)
  local part = parts[1]
  if #parts ~= 1 or part.literal then
    return nil
  end
  local is_mapped = not formats.is_before_9(format) and not entity.shadow_id and formats.is_string(part.type)
  return (is_mapped or part.name == "id") and part or nil
end

---How the codec finds a part and writes it.
---@param entity cosmid.Entity
---@param self cosmid.Layout
---@param part cosmid.Part
---@return table
local function codec_part(entity, self, part)
  if part.literal or is_discriminator(entity, part) then
    return { literal = document.text(part.literal or entity.discriminator.value) }
  end
  local kind = formats.kind(part.type, self.format)
  if kind == "any" and entity.crosses_9 and not formats.is_before_9(self.format) then
    kind = "scalar" -- EF 9 turned byte[] keys into base64 and left other arrays alone: only a type tells which this is
  end
  return { path = part.path, slot = part.slot, kind = kind, or_id = part == self.own_key }
end

---@param entity cosmid.Entity
---@param format cosmid.Format
---@param field? string the discriminator's
---@return cosmid.Layout
function layout.new(entity, format, field)
  local self = { format = format, field = field, parts = id_parts(entity, format), has_type = false }
  self.type_text = type_text(entity, format)
  if self.type_text then
    table.insert(self.parts, 1, { name = "the discriminator", literal = self.type_text })
  end
  self.own_key = own_key(entity, format, self.parts)
  self.escape = self.own_key and "none" or formats.escape(format, #self.parts)

  local codec_parts = {}
  for i, part in ipairs(self.parts) do
    codec_parts[i] = codec_part(entity, self, part)
    self.has_type = self.has_type or codec_parts[i].literal ~= nil
  end
  self.recipe = codec.recipe(self.escape, codec_parts)
  return self
end

return layout

-- What an upgrade means for an entity, judged from its rule alone.
local formats = require("cosmid.ef.formats")

local outlook = {}

---@class cosmid.Outlook
---@field can_change boolean whether any of its documents can be affected
---@field why string
---@field validate string[] key parts in which a future `/` or `\` would strand a document
---@field dates string[] key parts that put `/` in every id in many cultures
---@field switch_helps boolean whether the switch keeps its ids as they are
---@field advice string[]

local FREE_TEXT = { String = true, Uri = true, Char = true, ["Byte[]"] = true, ["String[]"] = true, ["Char[]"] = true }
local DATES = { DateOnly = true, DateTimeOffset = true }

---@param part cosmid.Part
---@return boolean
local function can_hold_illegal(part)
  if part.literal then
    return part.literal:find("[/\\?#]") ~= nil
  end
  return FREE_TEXT[part.type or "String"] == true
end

---@param target cosmid.Layout
---@return string[] texts parts that can hold any character
---@return string[] dates
local function risky_parts(target)
  local texts, dates = {}, {}
  for _, part in ipairs(target.parts) do
    if DATES[part.type] then
      dates[#dates + 1] = part.name
    elseif can_hold_illegal(part) then
      texts[#texts + 1] = part.name
    end
  end
  return texts, dates
end

---@param entity cosmid.Entity
---@param target cosmid.Layout
---@return string? how the ids change whatever the keys hold
local function change_of_shape(entity, target)
  for _, old in ipairs(entity.from) do
    if old.type_text ~= target.type_text then
      return target.type_text and "the type's text in the id changes" or "the type leaves the id"
    elseif old.field ~= target.field then
      return ("the discriminator moves from %s to %s"):format(old.field, target.field)
    elseif old.format.major < 6 and old.format ~= target.format then
      return ("%s escapes parts and writes dates differently"):format(old.format.name)
    end
  end
  return nil
end

---@param entity cosmid.Entity
---@param target cosmid.Layout
---@param risky string[]
---@return boolean, string
local function judge(entity, target, risky)
  local shape = change_of_shape(entity, target)
  if entity.transform or entity.id then
    return true, "the rule has a hook that changes documents"
  elseif shape then
    return true, shape
  elseif #target.parts == 1 then
    for _, old in ipairs(entity.from) do
      if #risky > 0 and old.escape ~= target.escape then
        return true, ("%s escapes a single value differently"):format(old.format.name)
      end
    end
    return false, target.own_key and "the key is stored as the id itself" or "the id is a single value"
  elseif #risky == 0 then
    return false, "no part of the id can hold / \\ ? or #"
  end
  return true,
    ("the id joins %d values, and %s can hold / \\ ? or #"):format(#target.parts, table.concat(risky, " or "))
end

local KEEP_EF8_IDS = "EF can keep the ids of EF 8, which avoids their rewrite: call HasDiscriminatorInJsonIds() and "
  .. 'HasShadowIds() on the model, then say discriminator_in_id = "type" and shadow_id = true in the rules.'
local KEEP_DISCRIMINATOR = 'To keep the field name Discriminator, call HasEmbeddedDiscriminatorName("Discriminator") '
  .. 'or ToJsonProperty("Discriminator"), and say discriminator = { field = "Discriminator" } in the rules.'
local DISCRIMINATOR_TRAP = 'HasDiscriminator<string>("Discriminator") alone is a trap: EF 9 and 10 then use the '
  .. "field Discriminator, but EF 11 uses $type and stops finding those documents. The switch does not help. Add "
  .. 'HasEmbeddedDiscriminatorName("Discriminator") or ToJsonProperty("Discriminator").'

local ID_IN_JOIN = "%s has a key property that is stored as id. EF 9 and later write that id, but FindAsync asks for a "
  .. "join with the type or the other key parts, and no rewrite helps. Make id the only key outside the partition key, "
  .. "and keep the type out of the id."

---Whether EF looks an entity up by more than the key part that it stores as the id.
---@param entity cosmid.Entity
---@param target cosmid.Layout
---@return boolean
local function looks_up_a_join(entity, target)
  if not (target.own_key and target.own_key.name == "id") then
    return false
  end
  for _, part in ipairs(entity.key) do
    if part ~= target.own_key and not part.is_partition_key then
      return true
    end
  end
  return entity.discriminator_in_id ~= nil
end

---@param entity cosmid.Entity
---@param target cosmid.Layout
---@return string[]
local function advise(entity, target)
  if formats.is_before_9(target.format) then
    return {}
  end
  local loses_type, had_old_name = false, false
  for _, old in ipairs(entity.from) do
    loses_type = loses_type or (old.type_text ~= nil and not target.type_text)
    had_old_name = had_old_name or old.field == "Discriminator"
  end
  local advice = loses_type and { KEEP_EF8_IDS } or {}
  if had_old_name and target.field == "$type" then
    table.insert(advice, KEEP_DISCRIMINATOR)
  end
  if had_old_name then
    table.insert(advice, DISCRIMINATOR_TRAP)
  end
  if entity.crosses_9 and looks_up_a_join(entity, target) then
    table.insert(advice, ID_IN_JOIN:format(entity.name))
  end
  return advice
end

---@param entity cosmid.Entity
---@return cosmid.Outlook
function outlook.of(entity)
  local target = entity.to
  if not target then
    return {
      can_change = false,
      why = "the policy is ignore",
      validate = {},
      dates = {},
      switch_helps = false,
      advice = {},
    }
  end
  local texts, dates = risky_parts(target)
  local risky = table.move(dates, 1, #dates, #texts + 1, { table.unpack(texts) })
  local can_change, why = judge(entity, target, risky)
  local is_raw = target.escape ~= "all"
  return {
    can_change = can_change,
    why = why,
    validate = is_raw and texts or {},
    dates = is_raw and dates or {},
    switch_helps = target.format.major == 11 and #target.parts > 1,
    advice = advise(entity, target),
  }
end

return outlook

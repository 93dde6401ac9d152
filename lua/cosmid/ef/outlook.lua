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

---@param target cosmid.Layout
---@return string[] texts parts that can hold any character
---@return string[] dates
local function risky_parts(target)
  local texts, dates = {}, {}
  for _, part in ipairs(target.parts) do
    if DATES[part.type] then
      dates[#dates + 1] = part.name
    elseif part.literal and part.literal:find("[/\\?#]") or not part.literal and FREE_TEXT[part.type or "String"] then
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
    return true, "its rule has a hook that changes documents"
  elseif shape then
    return true, shape
  elseif #target.parts == 1 then
    for _, old in ipairs(entity.from) do
      if #risky > 0 and not old.own_key and old.format.lone_escape ~= target.format.lone_escape then
        return true, ("%s escapes a single value differently"):format(old.format.name)
      end
    end
    return false, target.own_key and "its key is stored as the id itself" or "its id is a single value"
  elseif #risky == 0 then
    return false, "no part of its id can hold / \\ ? or #"
  end
  return true, ("its id joins %d values, and %s can hold / \\ ? or #"):format(#target.parts, table.concat(risky, ", "))
end

local KEEP_EF8_IDS = "EF can keep the ids of EF 8, which avoids their rewrite: call HasDiscriminatorInJsonIds() and "
  .. 'HasShadowIds() on the model, then say discriminator_in_id = "type" and shadow_id = true in the rules.'
local KEEP_DISCRIMINATOR = 'To keep the field name Discriminator, call HasEmbeddedDiscriminatorName("Discriminator") '
  .. 'or ToJsonProperty("Discriminator"), and say discriminator = { field = "Discriminator" } in the rules.'
local DISCRIMINATOR_TRAP = 'HasDiscriminator<string>("Discriminator") alone is a trap: EF 9 and 10 then use the '
  .. "field Discriminator, but EF 11 uses $type and stops finding those documents. The switch does not help. Add "
  .. 'HasEmbeddedDiscriminatorName("Discriminator") or ToJsonProperty("Discriminator").'

---@param entity cosmid.Entity
---@param target cosmid.Layout
---@return string[]
local function advise(entity, target)
  local wanted = {}
  for _, old in ipairs(formats.is_before_9(target.format) and {} or entity.from) do
    wanted[KEEP_EF8_IDS] = wanted[KEEP_EF8_IDS] or old.type_text and not target.type_text
    wanted[KEEP_DISCRIMINATOR] = wanted[KEEP_DISCRIMINATOR] or old.field == "Discriminator" and target.field == "$type"
    wanted[DISCRIMINATOR_TRAP] = wanted[DISCRIMINATOR_TRAP] or old.field == "Discriminator"
  end
  local advice = {}
  for _, line in ipairs({ KEEP_EF8_IDS, KEEP_DISCRIMINATOR, DISCRIMINATOR_TRAP }) do
    advice[#advice + 1] = wanted[line] and line or nil
  end
  return advice
end

---@param entity cosmid.Entity
---@return cosmid.Outlook
function outlook.of(entity)
  local target = entity.to
  if not target then
    return { can_change = false, why = "it is ignored", validate = {}, dates = {}, switch_helps = false, advice = {} }
  end
  local texts, dates = risky_parts(target)
  local can_change, why = judge(entity, target, table.move(dates, 1, #dates, #texts + 1, { table.unpack(texts) }))
  local is_raw = (#target.parts == 1 and target.format.lone_escape or target.format.escape) ~= "all" or target.own_key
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

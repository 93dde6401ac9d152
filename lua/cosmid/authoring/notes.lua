-- The comments in a rule file that was learnt from documents: what each guess explains, and what it cannot know.
local draft = require("cosmid.authoring.draft")
local formats = require("cosmid.ef.formats")
local guess = require("cosmid.authoring.guess")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local text = require("cosmid.text")

local notes = {}

local MAX_RIVALS = 3

---@param reading cosmid.Guess
---@param score cosmid.Score
---@return string
local function coverage(reading, score)
  local counts = ("%s of %s"):format(text.number(score.explained), text.count(score.total, "document"))
  if score.explained == score.total then
    return ("Explains %s."):format(counts)
  end
  local example = score.example and (", such as the id %s"):format(text.shorten(score.example, 80)) or ""
  local advice = "Another version may have written them, the app may set some ids itself, or their keys have changed."
  if reading.kind == "none" then
    advice = "No fields reproduce the stored ids. Write the key in; an export needs SELECT *. If the key is the id "
      .. 'itself, say key = { "id" }; if EF does not look these up by key, policy = "ignore".'
  end
  return ("UNEXPLAINED: explains %s; init could not explain %s%s. The audit lists them as unmatched. %s"):format(
    counts,
    text.number(score.total - score.explained),
    example,
    advice
  )
end

---@param group cosmid.Group
---@return string
local function own_key_note(group)
  for _, doc in ipairs(group.documents) do
    local id = json.get(doc, "id")
    if type(id) == "string" and (id:find("|", 1, true) or ids.has_escape_sequence(id)) then
      return (
        "TWO READINGS: no field is in the id, so the key is taken to be the id itself, which never changes. But "
        .. "ids such as %s look generated. If they are, their key fields are missing: write the key in."
      ):format(json.quote(text.shorten(id, 80)))
    end
  end
  return "The key is stored as the id itself, or the app sets the id. Such an id never changes."
end

---What the start of the id could also be.
---@param group cosmid.Group
---@return string?
local function prefix_note(group)
  local reading, settings = group.reading, group.reading.settings
  local prefix = settings.root or settings.name
  if prefix then
    return ("CHECK: the ids start with %s, which is in no field. It is taken for %s."):format(
      draft.literal(prefix),
      settings.root and "the root type" or "the name that EF 8 gives an enum discriminator"
    )
  elseif group.custom_field and settings.in_id then
    return "TWO READINGS: the type is in the id, as EF 9 and later write it on request. If EF 8 or older wrote these, "
      .. 'or the app will not keep that setting, add "ef8" to `from` and drop discriminator_in_id.'
  elseif group.custom_field and reading.new_count == 0 then
    return "TWO READINGS: these are taken to be from EF 8 or older, so a type at the start of the id will leave it. "
      .. "If the app keeps it there (HasDiscriminatorInJsonId, or a key that holds it), say "
      .. 'discriminator_in_id = "type".'
  elseif group.value == nil and #reading.parts > 1 then
    return (
      "CHECK: if %s is a discriminator and EF 8 or older wrote these, it will leave the id: give each type an "
      .. "entity."
    ):format(draft.literal(reading.parts[1][1]))
  end
  return nil
end

---@param list string[]
---@param group cosmid.Group
---@param partition_key string[][]
local function add_doubts(list, group, partition_key)
  local reading = group.reading
  for i = 1, math.min(#reading.rivals, MAX_RIVALS) do
    local key = draft.parts(guess.rule(group, reading.rivals[i], partition_key).key)
    list[#list + 1] = ("TWO READINGS: key = %s explains the same documents. Keep the one that the model has."):format(
      key
    )
  end
  list[#list + 1] = reading.rivals[MAX_RIVALS + 1] and "Yet more keys fit as well." or nil
  list[#list + 1] = prefix_note(group)
  if reading.settings.shadow_id then
    list[#list + 1] = "The key has a field of its own beside the id, as with HasShadowId. If that field is only a copy "
      .. 'of the id, the key is "id".'
  end
  for _, part in ipairs(reading.parts) do
    if part.type == "Byte[]" then
      list[#list + 1] = (
        "TWO READINGS: %s is taken for a byte[], which EF 9 stores differently, so it is blocked. "
        .. 'If it is an array of other integers, say type = "Int32[]".'
      ):format(draft.literal(part[#part]))
    end
  end
end

---@param group cosmid.Group
---@param score cosmid.Score
---@param partition_key string[][]
---@return string[]
function notes.of_entity(group, score, partition_key)
  local list = { coverage(group.reading, score) }
  if group.value == nil then
    list[#list + 1] = "These have no discriminator, so this entity claims all that no other in its container does."
  elseif group.custom_field then
    list[#list + 1] = ("CHECK: %s is taken for the discriminator."):format(draft.literal(group.custom_field))
  end
  if group.reading.settings.keeps_field then
    list[#list + 1] = "TWO READINGS: some ids here are not EF 8's, so a later EF is taken to write the field "
      .. 'Discriminator. If the app is on EF 8 or older and sets such ids itself, say from = "ef8", drop `field` and '
      .. 'discriminator_in_id, and give the entities with such ids key = { "id" }.'
  end
  if group.reading.kind == "id" then
    list[#list + 1] = own_key_note(group)
  elseif group.reading.kind == "fields" then
    add_doubts(list, group, partition_key)
  end
  return list
end

---@param from string[]
---@return string[]
function notes.of_formats(from)
  local list = { "The fewest formats that explain the ids. Versions that write the same ids cannot be told apart." }
  if formats.is_before_9(formats.by_name[from[1]]) then
    list[#list + 1] = "TWO READINGS: documents laid out as EF 8 does it are taken to be on their way to EF 11's "
      .. "defaults, which changes all of them. If the app will keep the type in the id, give its entities "
      .. 'discriminator_in_id = "type"; if it keeps the field, discriminator = { field = "Discriminator" }.'
  end
  return list
end

---@param study cosmid.Study
---@param is_named boolean whether the user gave the container's name
---@return string[]
function notes.of_export(study, is_named)
  local name, field = draft.literal(study.place.name), study.guessed_field
  return {
    field
        and ("CHECK: an export does not name its partition key. %s is a guess, %s."):format(
          draft.literal(field),
          study.guessed_why
        )
      or "CHECK: an export does not name its partition key, and no field stands out. Add partition_key to each entity: "
        .. "until then all documents count as one partition, which can show conflicts that are none.",
    not is_named and (
      "CHECK: nor does it name its container. %s will do for exports; put the real name in before you "
      .. "use these rules on a database."
    ):format(name) or nil,
  }
end

---@param slashes integer
---@return string
function notes.of_policy(slashes)
  if slashes == 0 then
    return 'The policy is "rewrite": the switch is not needed to keep / or \\ out of any id.'
  end
  return (
    'The policy is "switch": without it, %s would have / or \\ in the id, and no read by key would find such an '
    .. "id. The switch holds for a whole process, so every entity has this policy."
  ):format(text.count(slashes, "document"))
end

return notes

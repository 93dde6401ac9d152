-- Drafts rules from the output of scripts/ModelDump.cs.
local document = require("cosmid.document")
local draft = require("cosmid.authoring.draft")
local failure = require("cosmid.failure")
local formats = require("cosmid.ef.formats")
local json = require("cosmid.native.json")
local model = require("cosmid.rules.model")
local outlook = require("cosmid.ef.outlook")
local schema = require("cosmid.schema")
local text = require("cosmid.text")
local text_file = require("cosmid.authoring.text_file")

local IS_KNOWN_TYPE = {}
for _, name in ipairs(formats.TYPES) do
  IS_KNOWN_TYPE[name] = true
end

---Unlike a rule file, a dump may hold fields that are of no use here.
---@param fields table<string, cosmid.Check>
---@return cosmid.Check
local function having(fields)
  return function(place, value)
    schema.value(place, value, "table")
    for _, name in ipairs(text.sorted_keys(fields)) do
      schema.value(place .. ": " .. name, value[name], fields[name])
    end
  end
end

local DISCRIMINATOR = having({ json_name = "string", value = "string|number", in_id = { "none", "type", "root" } })

local ENTITY = having({
  name = "string",
  container = "string",
  id_source = { "generated", "key", "custom" },
  key = schema.list_of(having({ json_path = schema.list_of("string"), provider_type = "string" })),
  partition_key = schema.list_of("string"),
  discriminator = function(place, value)
    if value then
      schema.value(place, value, DISCRIMINATOR)
    end
  end,
})

---@param value any
---@return any
local function without_nulls(value)
  for key, item in pairs(type(value) == "table" and value or {}) do
    if item == document.null then
      value[key] = nil
    end
    without_nulls(item)
  end
  return value
end

---@param path string
---@return table
local function read(path)
  local parsed, problem = json.parse((text_file.read(path)))
  local dump = json.kind(parsed) == "object" and without_nulls(document.to_table(parsed)) or {}
  if math.type(dump.ef_major) ~= "integer" then
    failure.raise("%s is not the output of ModelDump.cs: %s", path, parsed == nil and problem or "it has no ef_major")
  elseif not formats.by_name["ef" .. dump.ef_major] then
    failure.raise("%s is from EF Core %d, whose ids cosmid does not know", path, dump.ef_major)
  end
  schema.value(path .. ": entities", dump.entities, schema.list_of("table"))
  return dump
end

---@param rule table
---@param entity table from the dump
---@param notes string[]
local function add_keys(rule, entity, notes)
  local path_of = {}
  for i, property in ipairs(entity.key) do
    local part, type_name = { table.unpack(property.json_path) }, property.provider_type
    if not IS_KNOWN_TYPE[type_name] then
      notes[#notes + 1] = ("CHECK: cosmid does not know the type %s, so it goes by the JSON value."):format(type_name)
    elseif type_name ~= "String" then
      part.type = type_name
    end
    rule.key[i] = part
    if property.is_partition_key then
      path_of[part[#part]] = property.json_path
    end
  end
  for i, name in ipairs(entity.partition_key) do
    rule.partition_key = rule.partition_key or {}
    rule.partition_key[i] = { table.unpack(path_of[name] or { name }) }
  end
end

local TRAP = 'CHECK: this assumes that the field is still "Discriminator" under EF 11. With only '
  .. 'HasDiscriminator<string>("Discriminator"), EF 11 uses "$type". Dump the model under EF 11 and compare.'

---@param rule table
---@param found table the dump's discriminator
---@param format cosmid.Format
---@param notes string[]
local function add_discriminator(rule, found, format, notes)
  rule.discriminator = { value = found.value }
  if found.json_name ~= formats.discriminator_field(format) then
    rule.discriminator.field = found.json_name
    notes[#notes + 1] = found.json_name == "Discriminator" and format.major < 11 and TRAP or nil
  end
  if formats.is_before_9(format) then
    rule.discriminator.name = found.clr_text ~= tostring(found.value) and found.clr_text or nil
  elseif found.in_id ~= "none" then
    rule.discriminator_in_id, rule.root = found.in_id, found.in_id == "root" and found.root_value or nil
  end
end

---@param entity table from the dump
---@param format cosmid.Format
---@return table rule
---@return string[] notes
local function rule_of(entity, format)
  local rule, notes = { container = entity.container, key = {}, discriminator = false }, {}
  add_keys(rule, entity, notes)
  if entity.discriminator then
    add_discriminator(rule, entity.discriminator, format, notes)
  end
  if entity.id_source == "custom" then
    notes[#notes + 1] = "The app sets this entity's ids itself, so no EF version changes them."
    -- An ignored entity would keep the old name of its discriminator field.
    rule.key, rule.policy = { { "id" } }, not formats.is_before_9(format) and "ignore" or nil
  elseif entity.id_source == "generated" and not formats.is_before_9(format) then
    -- The dump does not name HasShadowId, but only that generates an id where the key could have been the id.
    local compiled = model.compile({ entities = { [entity.name] = rule } }, "the model").entities[1]
    rule.shadow_id = compiled.to.own_key and true
  end
  return rule, notes
end

---@param self cosmid.Draft
---@param path string
local function choose_policy(self, path)
  local dated = {}
  for _, entity in ipairs(model.compile(draft.rules(self), path).entities) do
    local ahead = outlook.of(entity)
    dated[#dated + 1] = ahead.switch_helps and ahead.dates[1] and entity.name or nil
  end
  draft.set_policy(self, dated[1] and "switch" or "rewrite")
  self.notes[#self.notes + 1] = dated[1]
      and ('The policy is "switch", since most cultures put / in the date keys of %s.'):format(
        table.concat(dated, ", ")
      )
    or 'The policy is "rewrite". A model does not show whether keys hold / or \\: the audit says if they need "switch".'
end

---@param format cosmid.Format
---@return string[]
local function from_notes(format)
  if format.major == 11 then
    return { "CHECK: the model is EF 11's. This assumes that EF 10 wrote the documents, with the same settings." }
  elseif formats.is_before_9(format) then
    return {
      "CHECK: this assumes EF 11's default settings, under which the type leaves the id and Discriminator becomes "
        .. "$type. The audit names the settings that avoid that rewrite.",
    }
  end
  return { "Add any older version whose documents are still there." }
end

---@param path string
---@param container? string
---@return cosmid.Draft
return function(path, container)
  local dump = read(path)
  local format = formats.by_name["ef" .. dump.ef_major]
  local self = {
    notes = { ("Rules that cosmid init made from %s, a model of EF Core %d."):format(path, format.major) },
    from = { format.major == 11 and "ef10" or format.name },
    from_notes = from_notes(format),
    entities = {},
  }
  for i, entity in ipairs(dump.entities) do
    if entity.is_abstract ~= true and (container or entity.container) == entity.container then
      schema.value(("%s: entities[%d]"):format(path, i), entity, ENTITY)
      draft.add(self, entity.name, rule_of(entity, format))
    end
  end
  if not self.entities[1] then
    failure.raise("%s has no entity%s", path, container and (" in container %q"):format(container) or "")
  end
  choose_policy(self, path)
  return self
end

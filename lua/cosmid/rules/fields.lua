-- The fields of a rule file. lua/types/rules.lua describes them for editors.
local formats = require("cosmid.ef.formats")
local reasons = require("cosmid.reasons")
local schema = require("cosmid.schema")
local text = require("cosmid.text")

local fields = {}

-- The codec has room for 32 parts, which the type and the partition key share with these.
local MAX_KEY_PARTS, MAX_PATH = 24, 8

local function check_part(place, part)
  schema.value(place, part, "string|table|function")
  if type(part) == "string" and part:find("^/") then
    schema.refuse(place, 'give a property\'s name, not a path: "TenantId", or { "Address", "Zip" } for a nested one')
  elseif type(part) ~= "table" then
    return
  elseif #part > MAX_PATH then
    schema.refuse(place, "a path has at most %d names", MAX_PATH)
  end
  local allowed = { type = formats.TYPES, "string|function" }
  for level = 2, type(part[1]) == "string" and #part or 1 do
    allowed[level] = "string"
  end
  schema.record(place, part, allowed)
  schema.value(place, part[1], allowed[1])
end

local function check_scalar(place, value)
  schema.value(place, value, "string|number")
  if math.type(value) == "float" then
    schema.refuse(place, "expected a string or an integer")
  end
end

local function check_field(place, field)
  schema.value(place, field, "string|table")
  if type(field) == "table" then
    schema.record(place, field, { from = "string", to = "string" })
  end
end

local function check_discriminator(place, discriminator)
  if discriminator ~= false and type(discriminator) ~= "table" then
    schema.refuse(place, 'expected { field = "...", value = "..." } or false, found %s', type(discriminator))
  elseif discriminator then
    schema.record(place, discriminator, { field = check_field, value = check_scalar, name = "string" })
  end
end

local function check_example(place, example)
  local allowed = { document = "table|string", status = reasons.STATUSES, new_id = "string", name = "string" }
  schema.record(place, example, allowed, { "document" })
end

local ENTITY = {
  container = "string",
  key = schema.list_of(check_part, MAX_KEY_PARTS),
  partition_key = schema.list_of(check_part, 3),
  policy = { "rewrite", "switch", "ignore" },
  app = "string",
  discriminator = check_discriminator,
  discriminator_in_id = { "type", "root" },
  root = check_scalar,
  shadow_id = "boolean",
  ttl = { "restart", "preserve" },
  match = "function",
  transform = "function",
  id = "function",
  resolve = "function",
  examples = schema.list_of(check_example),
}

---No value is both a key's part and the object around another.
local function check_nesting(place, entity)
  local paths = {}
  for _, list in ipairs({ entity.key or {}, entity.partition_key or {} }) do
    for _, part in ipairs(list) do
      part = type(part) == "table" and part or { part }
      paths[#paths + 1] = type(part[1]) == "string" and table.concat(part, "\0") or nil
    end
  end
  for _, outer in ipairs(paths) do
    for _, inner in ipairs(paths) do
      if inner:sub(1, #outer + 1) == outer .. "\0" then
        schema.refuse(place, "key: %s is inside another part", (inner:gsub("\0", ".")))
      end
    end
  end
end

local function check_entity(place, entity)
  schema.record(place, entity, ENTITY, { "container" })
  check_nesting(place, entity)
  if entity.policy == "ignore" then
    if entity.transform or entity.id or entity.resolve then
      schema.refuse(place, 'policy "ignore" leaves documents alone, so it cannot have transform, id or resolve')
    end
  elseif not entity.key or #entity.key == 0 then
    schema.refuse(place, 'the field "key" is missing or empty: list the whole primary key, in order')
  elseif (entity.discriminator_in_id == "root") ~= (entity.root ~= nil) then
    schema.refuse(place, 'discriminator_in_id = "root" and root, the root type\'s discriminator value, go together')
  elseif entity.discriminator_in_id and entity.discriminator == false then
    schema.refuse(place, "discriminator_in_id needs a discriminator")
  end
end

local function check_from(place, from)
  schema.value(place, from, type(from) == "table" and schema.list_of(formats.NAMES) or formats.NAMES)
  if #from == 0 then
    schema.refuse(place, "it is empty")
  end
end

---@param path string
---@param rules any what the file returned
function fields.check(path, rules)
  if type(rules) ~= "table" then
    schema.refuse(path, "a rule file must return a table")
  end
  local allowed =
    { from = check_from, to = formats.NAMES, connection_mode = { "direct", "gateway" }, entities = "table" }
  schema.record(path, rules, allowed, { "entities" })
  if next(rules.entities) == nil then
    schema.refuse(path, "entities: it is empty")
  end
  for _, name in ipairs(text.sorted_keys(rules.entities)) do
    if type(name) ~= "string" then
      schema.refuse(path, "entities: give each entity by name, as in OrderLine = { ... }")
    end
    schema.value(path .. ": entities", name, "string")
    check_entity(("%s: entity %s"):format(path, name), rules.entities[name])
  end
end

return fields

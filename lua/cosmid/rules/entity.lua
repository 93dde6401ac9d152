-- Compiles one entity's rule: wraps its hooks, and works out its id layouts.
local formats = require("cosmid.ef.formats")
local hooks = require("cosmid.rules.hooks")
local layout = require("cosmid.ef.layout")
local partition = require("cosmid.partition")

---@class cosmid.Part
---@field name string
---@field path? string[]
---@field compute? fun(doc: cosmid.Document): string? returns JSON text
---@field type? string
---@field slot? integer its number among the entity's key properties
---@field is_partition_key? boolean
---@field or_id? boolean as a partition key, it is the id where its own property is absent
---@field literal? string

---@class cosmid.Discriminator
---@field value string|integer
---@field name? string
---@field fields string[] where documents may have it, the target's field first
---@field is_field table<string, boolean>
---@field is_stated boolean whether the rule gives its value

---@class cosmid.Entity
---@field name string
---@field container string
---@field app string "" for the one that entities share
---@field policy "rewrite"|"switch"|"ignore"
---@field key cosmid.Part[]
---@field partition_key cosmid.Part[]
---@field computed? cosmid.Part[] the parts that are functions
---@field discriminator? cosmid.Discriminator
---@field discriminator_in_id? "type"|"root"
---@field root? string|integer
---@field shadow_id? boolean
---@field ttl? "restart"|"preserve"
---@field crosses_9 boolean whether some of its formats are from before EF 9 and some are not
---@field renames boolean whether its discriminator's field changes
---@field may_edit boolean whether a hook or the change of format may alter more than the id
---@field is_partitioned_on_id boolean
---@field from cosmid.Layout[]
---@field to? cosmid.Layout none if it is ignored
---@field unswitched? cosmid.Layout where `to` has the switch on: the same with it off
---@field match? fun(doc: cosmid.Document): boolean
---@field transform? fun(doc: cosmid.Document): string?
---@field id? fun(doc: cosmid.Document): string
---@field resolve? fun(old: cosmid.Document, twin: cosmid.Document): string?
---@field examples table[]

---Reads key and partition key together, so that a property that is in both is one part.
---@param entity cosmid.Entity
---@param rule table
local function add_parts(entity, rule)
  local known, count = {}, 0
  local function part_of(written)
    written = type(written) == "table" and written or { written }
    local identity = type(written[1]) == "function" and written[1] or table.concat(written, "\0")
    if not known[identity] then
      count = count + 1
      local part = { slot = count }
      if type(identity) == "function" then
        part.name, part.compute = ("key function %d"):format(count), hooks.wrap("key", entity.name, identity)
        entity.computed = entity.computed or {}
        table.insert(entity.computed, part)
      else
        part.name, part.path = table.concat(written, "."), { table.unpack(written) }
      end
      known[identity] = part
    end
    known[identity].type = known[identity].type or written.type
    return known[identity]
  end
  for i, written in ipairs(rule.key or {}) do
    entity.key[i] = part_of(written)
  end
  for i, written in ipairs(rule.partition_key or {}) do
    entity.partition_key[i] = part_of(written)
    entity.partition_key[i].is_partition_key = true
  end
end

---@class cosmid.Side
---@field format cosmid.Format
---@field field? string the discriminator's

---The formats that an entity leaves and the one that it aims at.
---@param rules table
---@param rule table
---@return cosmid.Side[] from
---@return cosmid.Side to
local function sides(rules, rule)
  local function side(name, which)
    local format, field = formats.by_name[name], rule.discriminator and rule.discriminator.field
    if type(field) == "table" then
      field = field[which]
    end
    if rule.discriminator == false then
      return { format = format }
    end
    return { format = format, field = field or formats.discriminator_field(format) }
  end
  local names, from = rules.from or "ef10", {}
  for i, name in ipairs(type(names) == "table" and names or { names }) do
    from[i] = side(name, "from")
  end
  if rule.policy == "switch" then
    return from, side("ef11+switch", "to")
  end
  return from, side(rules.to or "ef11", "to")
end

---@param from cosmid.Side[]
---@param to cosmid.Side
---@return cosmid.Side[] from
---@return cosmid.Side to the newest old format that differs from the target: what the old app runs
local function reversed(from, to)
  local best
  for _, side in ipairs(from) do
    if side.format.major ~= to.format.major and (not best or side.format.major > best.format.major) then
      best = side
    end
  end
  return { to, table.unpack(from) }, best or from[1]
end

---@param name string
---@param rule table
---@param from cosmid.Side[]
---@param to cosmid.Side
---@return cosmid.Discriminator?
local function discriminator_of(name, rule, from, to)
  if rule.discriminator == false then
    return nil
  end
  local written = rule.discriminator or {}
  local found = { value = written.value or name, name = written.name, fields = {}, is_field = {} }
  found.is_stated = written.value ~= nil
  for _, side in ipairs({ to, table.unpack(from) }) do
    if not found.is_field[side.field] then
      found.is_field[side.field] = true
      table.insert(found.fields, side.field)
    end
  end
  return found
end

---@param entity cosmid.Entity
---@param from cosmid.Side[]
---@param to cosmid.Side
local function add_layouts(entity, from, to)
  local has_old, has_new, old_fields = false, false, {}
  for _, side in ipairs({ to, table.unpack(from) }) do
    if formats.is_before_9(side.format) then
      has_old, old_fields[side.field or ""] = true, true
    else
      has_new = true
    end
  end
  entity.crosses_9 = has_old and has_new

  local function new_layout(format, field)
    local made = layout.new(entity, format, field)
    local key = made.own_key
    if key and key.name ~= "id" then
      made.id_may_mislead, key.or_id = old_fields[field or ""], key.is_partition_key
    end
    return made
  end
  entity.to = new_layout(to.format, to.field)
  for i, side in ipairs(from) do
    entity.from[i] = new_layout(side.format, side.field)
  end
  if to.format.name == "ef11+switch" then
    entity.policy = "switch"
    entity.unswitched = new_layout(formats.by_name.ef11, to.field)
    table.insert(entity.from, entity.unswitched) -- raw ids that were written before the switch was set
  end
end

---@param name string
---@param rules table
---@param options cosmid.ModelOptions
---@return cosmid.Entity
---@return cosmid.Side[] from
return function(name, rules, options)
  local rule = rules.entities[name]
  local from, to = sides(rules, rule)
  if options.reverse then
    from, to = reversed(from, to)
  end
  local entity = {
    name = name,
    container = rule.container,
    app = rule.app or options.app or "",
    policy = rule.policy == "ignore" and "ignore" or "rewrite",
    key = {},
    partition_key = {},
    discriminator = discriminator_of(name, rule, from, to),
    discriminator_in_id = rule.discriminator_in_id,
    root = rule.root,
    shadow_id = rule.shadow_id,
    ttl = rule.ttl,
    crosses_9 = false,
    from = {},
    match = hooks.wrap("match", name, rule.match),
    examples = rule.examples or {},
  }
  for _, kind in ipairs(options.reverse and {} or { "transform", "id", "resolve" }) do
    entity[kind] = hooks.wrap(kind, name, rule[kind])
  end
  add_parts(entity, rule)
  if entity.policy ~= "ignore" then
    add_layouts(entity, from, to)
  end
  entity.renames = entity.discriminator ~= nil and #entity.discriminator.fields > 1
  entity.may_edit = entity.crosses_9 or entity.renames or entity.transform ~= nil or entity.id ~= nil
  entity.is_partitioned_on_id = partition.includes_id(entity.partition_key)
  return entity, from
end

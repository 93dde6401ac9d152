-- Loads a rule file into a model: its entities, and what holds for them all.
local failure = require("cosmid.failure")
local fields = require("cosmid.rules.fields")
local formats = require("cosmid.ef.formats")
local new_entity = require("cosmid.rules.entity")
local sandbox = require("cosmid.rules.sandbox")
local text = require("cosmid.text")

local model = {}

---@class cosmid.Model
---@field path string
---@field entities cosmid.Entity[] by name
---@field is_direct boolean whether the app connects in Direct mode
---@field oldest integer the major version of the oldest format, on either side
---@field escapes? boolean whether some entity's target escapes `/ \ ? #`

---@class cosmid.ModelOptions
---@field params? table
---@field sources? cosmid.Sources
---@field overrides? table laid over what the file returns
---@field app? string for entities that name none
---@field reverse? boolean go from `to` back to `from`, without the hooks that change documents

---Records are merged field by field; anything else is replaced.
---@param base any
---@param over any
---@return any
local function merged(base, over)
  if type(base) ~= "table" or type(over) ~= "table" or over[1] ~= nil or base[1] ~= nil then
    return over
  end
  local result = {}
  for key, value in pairs(base) do
    result[key] = value
  end
  for key, value in pairs(over) do
    result[key] = merged(base[key], value)
  end
  return result
end

---Refuses an app with both policies.
---@param entities cosmid.Entity[]
---@param place string
---@param seen table<string, { policy: string, label: string }> by app; share it to check several models together
---@param owner? string whose entities these are
function model.check_policies(entities, place, seen, owner)
  for _, entity in ipairs(entities) do
    local other, label = seen[entity.app], entity.name .. (owner and " of " .. owner or "")
    if entity.policy ~= "ignore" and other and other.policy ~= entity.policy then
      failure.raise(
        "%s: %s has policy %q and %s has %q, in one app. The switch holds for a whole process: with it on, EF escapes "
          .. "the ids of every entity. Give them one policy or, if they run in different processes, each its own app",
        place,
        other.label,
        other.policy,
        label,
        entity.policy
      )
    elseif entity.policy ~= "ignore" then
      seen[entity.app] = other or { policy = entity.policy, label = label }
    end
  end
end

---@param rules any what a rule file returns
---@param path string for messages
---@param options? cosmid.ModelOptions
---@return cosmid.Model
function model.compile(rules, path, options)
  options = options or {}
  if options.overrides and type(rules) == "table" then
    rules = merged(rules, options.overrides)
  end
  fields.check(path, rules)
  local self = { path = path, entities = {}, is_direct = rules.connection_mode == "direct", oldest = math.maxinteger }
  for i, name in ipairs(text.sorted_keys(rules.entities)) do
    if rules.entities[name].policy == "switch" and formats.by_name[rules.to or "ef11"].major ~= 11 then
      failure.raise('%s: entity %s: policy: only EF 11 has the switch, and `to` is "%s"', path, name, rules.to)
    end
    local entity, from = new_entity(name, rules, options)
    self.entities[i] = entity
    if entity.to then
      self.oldest = math.min(self.oldest, entity.to.format.major)
      self.escapes = self.escapes or entity.to.format.escape == "all"
    end
    for _, side in ipairs(from) do
      self.oldest = math.min(self.oldest, side.format.major)
    end
  end
  model.check_policies(self.entities, path, {})
  return self
end

---@param path string
---@param options? cosmid.ModelOptions
---@return cosmid.Model
function model.load(path, options)
  options = options or {}
  return model.compile(sandbox.run(path, options.params or {}, options.sources or {}), path, options)
end

---The entities of one container, or all of them.
---@param self cosmid.Model
---@param container? string
---@return cosmid.Entity[]
function model.entities_in(self, container)
  local entities, names = {}, {}
  for _, entity in ipairs(self.entities) do
    if not container or entity.container == container then
      entities[#entities + 1] = entity
    end
    names[entity.container] = true
  end
  if not entities[1] then
    failure.raise(
      "%s has no entity in container %q; %s",
      self.path,
      container,
      text.suggest(container, text.sorted_keys(names))
    )
  end
  return entities
end

return model

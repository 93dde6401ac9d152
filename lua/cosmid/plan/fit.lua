-- Checks the rules against a live container.
local failure = require("cosmid.failure")

local fit = {}

local NO_KEY = { __partitionKey = true, _partitionKey = true } -- what a model without a partition key gets

---@param parts cosmid.Part[]
---@return string
local function describe(parts)
  local paths = {}
  for i, part in ipairs(parts) do
    paths[i] = part.path and "/" .. table.concat(part.path, "/") or "a function"
  end
  return parts[1] and table.concat(paths, ", ") or "none"
end

---@param entity cosmid.Entity
---@param stated cosmid.Part
---@param actual cosmid.Part
---@return boolean
local function is_same_level(entity, stated, actual)
  if not stated.path then
    return true -- a function does not say where its value is
  elseif actual.name == "id" and entity.to and stated == entity.to.own_key then
    return true -- the key is stored as the id
  end
  return table.concat(stated.path, "\0") == table.concat(actual.path, "\0")
end

---@param entity cosmid.Entity
---@param actual cosmid.Part[]
---@return boolean
local function has_partition_key(entity, actual)
  local stated = entity.partition_key
  if not stated[1] then
    return entity.policy == "ignore" or (#actual == 1 and NO_KEY[actual[1].name] == true)
  elseif #stated ~= #actual then
    return false
  end
  for i, part in ipairs(stated) do
    if not is_same_level(entity, part, actual[i]) then
      return false
    end
  end
  return true
end

---@param entity cosmid.Entity
---@param container cosmid.Container
---@return string? name of a property that the id depends on
local function encrypted_input(entity, container)
  local names = { "id", table.unpack(entity.discriminator and entity.discriminator.fields or {}) }
  for _, parts in ipairs({ entity.key, container.partition_key }) do
    for _, part in ipairs(parts) do
      names[#names + 1] = part.path and part.path[1]
    end
  end
  for _, name in ipairs(names) do
    if container.encrypted[name] then
      return name
    end
  end
  return nil
end

---@param path string the rule file
---@param entities cosmid.Entity[]
---@param container cosmid.Container
function fit.check(path, entities, container)
  for _, entity in ipairs(entities) do
    local encrypted = entity.to and encrypted_input(entity, container)
    if encrypted then
      local message = "container %s has %s encrypted by the client, so cosmid cannot build the ids of entity %s"
      failure.raise(message, container.name, encrypted, entity.name)
    elseif not has_partition_key(entity, container.partition_key) then
      local is_on_id = container.partition_key[1].name == "id"
      failure.raise(
        "%s: entity %s: partition_key: the rule has %s, but container %s is partitioned on %s%s",
        path,
        entity.name,
        describe(entity.partition_key),
        container.name,
        describe(container.partition_key),
        is_on_id and ". There a new id is a new partition, so its ids cannot be rewritten atomically" or ""
      )
    end
  end
end

return fit

-- What stands in the way of changing one document.
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local partition = require("cosmid.partition")
local reshape = require("cosmid.plan.reshape")

local obstacles = {}

local MAX_DOCUMENT = 2 * 1024 * 1024 - 1
obstacles.SURELY_FITS = MAX_DOCUMENT - 4096 -- in a batch, whatever the ids

---Whether the key is the partition key too, and only one of the two layouts stores it as `id`.
---@param origin cosmid.Layout
---@param target cosmid.Layout
---@param doc cosmid.Document
---@return string? reason
function obstacles.of_layouts(origin, target, doc)
  local key = target.own_key or origin.own_key
  if not (key and key.is_partition_key) or target.own_key == origin.own_key then
    return nil
  end
  local value = key.path and partition.raw_at(doc, key.path)
  if value and not value:find('^"') then -- the rule gave no type, and only a string is ever stored as the id
    return nil
  end
  return target.own_key and "partition_path" or "partition"
end

---@param classifier cosmid.Classifier
---@param entity cosmid.Entity
---@param origin cosmid.Layout
---@param new_id string
---@return string? reason
local function of_new_id(classifier, entity, origin, new_id)
  local target = entity.to --[[@as cosmid.Layout]]
  local problem = ids.problem(new_id, classifier.model.is_direct)
  if problem == "slash" then
    local switch_helps = target.format.name == "ef11" and #target.parts > 1 and not entity.id
    return switch_helps and "slash" or "lone_slash"
  elseif problem then
    return problem
  elseif target.own_key and target.format.major == 9 and not origin.own_key and new_id:find("[|?#]") then
    return "ef9_lookup"
  elseif classifier.is_partitioned_on_id or entity.is_partitioned_on_id then
    return "partition"
  end
  return nil
end

---Why a change cannot be made safely.
---@param classifier cosmid.Classifier
---@param entity cosmid.Entity
---@param origin cosmid.Layout
---@param doc cosmid.Document
---@param after cosmid.Document the new content; its id is the new one too unless it is `doc`
---@param id string
---@param new_id string
---@return string? reason
function obstacles.find(classifier, entity, origin, doc, after, id, new_id)
  local problem = origin.own_key ~= entity.to.own_key and obstacles.of_layouts(origin, entity.to, doc)
  if problem then
    return problem
  elseif new_id ~= id then
    problem = of_new_id(classifier, entity, origin, new_id)
  elseif ids.is_stranded(id) then
    problem = "stranded"
  end

  local is_edited = after ~= doc
  if problem then
    return problem
  elseif is_edited and classifier:partition_key(after, entity) ~= classifier:partition_key(doc, entity) then
    return "partition"
  elseif not entity.ttl and (classifier:lifetime(doc) or is_edited and classifier:lifetime(after)) then
    return "expires"
  elseif classifier.facts and json.size(after) > obstacles.SURELY_FITS then
    return #reshape.for_writing(after, new_id) > MAX_DOCUMENT and "too_large" or nil
  end
  return nil
end

return obstacles

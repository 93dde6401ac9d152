-- Puts every document of a container through drafted rules, as an audit would, and samples those worth learning from.
local classify = require("cosmid.plan.classify")
local codec = require("cosmid.native.codec")
local groups = require("cosmid.authoring.groups")
local guess = require("cosmid.authoring.guess")
local json = require("cosmid.native.json")
local reasons = require("cosmid.reasons")

local trial = {}

---@class cosmid.Score
---@field total integer
---@field explained integer
---@field example? string the JSON of an id that is not explained

---@class cosmid.Trial
---@field scores table<string, cosmid.Score> by the group's label
---@field strays cosmid.Score the documents of no group
---@field slashes integer ids that only the switch keeps readable
---@field gateway integer new ids that need Direct mode

---@param doc cosmid.Document
---@return string
local function look_of(doc)
  local id = json.get(doc, "id")
  return type(id) == "string" and codec.is_marked(id) and "marked " or "plain "
end

---Samples the first documents, before anything is known.
---@param study cosmid.Study
function trial.glance(study)
  study.place.glance(function(doc)
    local label = groups.label(doc)
    study.sample:offer(look_of(doc) .. (label == "" and json.count(doc) or label), doc)
  end)
  study.sample:settle()
end

---The sieve must not pass what could refute a second reading, or a new type that a catch-all would swallow.
---@param study cosmid.Study
---@param entities table<string, cosmid.Entity> by label
---@return boolean
local function can_sieve(study, entities)
  for _, group in pairs(study.groups) do
    if group.reading.rivals[1] then
      return false
    end
  end
  return not (entities[""] and entities[""].to.own_key)
end

---@param group cosmid.Group
---@param doc cosmid.Document
---@return string
local function lesson_of(group, doc)
  for i, rival in ipairs(group.reading.rivals) do
    if not guess.fits(rival, doc) then
      return ("against %d "):format(i)
    end
  end
  return look_of(doc)
end

---@param self cosmid.Trial
---@param entity cosmid.Entity
---@param reason string
local function weigh_policy(self, entity, reason)
  if reason == "slash" or reason == "stranded" and #entity.to.parts > 1 then
    self.slashes = self.slashes + 1
  elseif reason == "gateway" then
    self.gateway = self.gateway + 1
  end
end

---@param study cosmid.Study
---@param model? cosmid.Model none if nothing is drafted yet
---@return cosmid.Trial
function trial.run(study, model)
  local self = { scores = {}, strays = { total = 0, explained = 0 }, slashes = 0, gateway = 0 }
  local list, entities, label_of = {}, {}, {}
  for _, entity in ipairs(model and model.entities or {}) do
    local label = study.labels[entity.name]
    if label then
      list[#list + 1], entities[label], label_of[entity] = entity, entity, label
      self.scores[label] = { total = 0, explained = 0 }
    end
  end
  local classifier = list[1] and classify.new(model --[[@as cosmid.Model]], list, study.place.facts)

  local function visit(doc)
    local label = groups.label(doc, study.custom_field)
    local score, entity, finding = self.scores[label] or self.strays, nil, nil
    if entities[label] then
      entity, finding = classifier:classify(doc)
    end
    score.total = score.total + 1
    local reason = finding and finding.reason or "ok"
    if entity and entity == entities[label] and reasons.by_code[reason].status ~= "unmatched" then
      score.explained = score.explained + 1
      weigh_policy(self, entity, reason)
      study.sample:offer(lesson_of(study.groups[label], doc) .. label, doc)
    else
      score.example = score.example or json.raw(doc, "id")
      study.sample:offer("unexplained " .. look_of(doc) .. label, doc)
    end
  end

  local sieve = classifier and can_sieve(study, entities) and classifier.claims.sieve or nil
  for i, count in ipairs(study.place.read(sieve, visit)) do
    local score = self.scores[label_of[classifier.claims.entities[i]]]
    score.total, score.explained = score.total + count, score.explained + count
  end
  study.sample:settle()
  return self
end

return trial

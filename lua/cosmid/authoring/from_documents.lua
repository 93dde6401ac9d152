-- Drafts rules from documents: guesses from a sample, tries the guesses on everything, and learns from what they miss.
local draft = require("cosmid.authoring.draft")
local failure = require("cosmid.failure")
local groups = require("cosmid.authoring.groups")
local guess = require("cosmid.authoring.guess")
local json = require("cosmid.native.json")
local model = require("cosmid.rules.model")
local notes = require("cosmid.authoring.notes")
local places = require("cosmid.authoring.places")
local progress = require("cosmid.progress")
local sample = require("cosmid.authoring.sample")
local text = require("cosmid.text")
local trial = require("cosmid.authoring.trial")

local MAX_ROUNDS = 4 -- a round reads again only the containers whose rules have changed

---What is known so far of one container.
---@class cosmid.Study
---@field place cosmid.Place
---@field sample cosmid.Sample
---@field groups table<string, cosmid.Group> by label
---@field custom_field? string
---@field partition_key string[][]
---@field guessed_field? string an export's partition key
---@field guessed_why? string
---@field labels table<string, string> by entity name
---@field rules string its drafted rules, as text to compare
---@field tried? string the rules that `trial` is of
---@field trial cosmid.Trial

---@param studies cosmid.Study[]
---@return cosmid.Era
local function era_of(studies)
  local era = "unknown"
  for _, study in ipairs(studies) do
    for _, doc in ipairs(study.sample.documents) do
      if json.raw(doc, "$type") then
        era = "new"
      elseif json.raw(doc, "Discriminator") then
        return "old"
      end
    end
  end
  return era
end

---@param studies cosmid.Study[]
---@param era cosmid.Era
---@return boolean keeps_field whether the types show that a later EF writes the field Discriminator
local function guess_all(studies, era)
  local kept, others = 0, 0
  for _, study in ipairs(studies) do
    study.groups, study.custom_field = groups.of(study.place, study.sample.documents, era)
    if not study.place.partition_key and next(study.groups) then
      study.guessed_field, study.guessed_why = groups.partition_key(study.groups)
    end
    study.partition_key = study.place.partition_key or { study.guessed_field and { study.guessed_field } }
    for _, group in pairs(study.groups) do
      local reading = group.reading
      if reading.settings.keeps_field then
        kept = kept + reading.count
      elseif reading.new_count then
        others = others + reading.count - reading.new_count
      end
    end
  end
  return kept > 0 and not guess.are_strays(kept, others)
end

---@param group cosmid.Group
---@return string
local function name_of(group)
  if math.type(group.value) == "integer" then
    return group.reading.settings.name or (group.custom_field or "Type") .. group.value
  end
  return tostring(group.value or group.container)
end

---@param studies cosmid.Study[]
---@return string[]
local function formats_of(studies)
  local wanted = {}
  for _, study in ipairs(studies) do
    for _, group in pairs(study.groups) do
      for _, name in ipairs(group.reading.formats) do
        wanted[name] = true
      end
    end
  end
  wanted.ef10 = wanted.ef10 or wanted.ef11 or not next(wanted)
  return draft.format_list(wanted)
end

---@param studies cosmid.Study[]
---@return cosmid.Draft
local function assemble(studies)
  local self = { from = formats_of(studies), entities = {}, notes = {} }
  for _, study in ipairs(studies) do
    local lines = { table.unpack(self.from) }
    study.labels = {}
    for _, label in ipairs(text.sorted_keys(study.groups)) do
      local group = study.groups[label]
      local entity = draft.add(self, name_of(group), guess.rule(group, group.reading, study.partition_key), {})
      study.labels[entity.name] = label
      lines[#lines + 1] = label .. table.concat(draft.rule_lines(entity.rule))
    end
    study.rules = next(study.groups) and table.concat(lines, "\n") or ""
  end
  return self
end

---@param studies cosmid.Study[]
local function learn(studies)
  for _ = 1, MAX_ROUNDS do
    if guess_all(studies, era_of(studies)) then
      guess_all(studies, "new")
    end
    local self, is_settled = assemble(studies), true
    local compiled = self.entities[1] and model.compile(draft.rules(self), "the drafted rules")
    for _, study in ipairs(studies) do
      if study.tried ~= study.rules then
        progress.start("checking " .. text.printable(study.place.name))
        study.trial, study.tried, is_settled = trial.run(study, compiled), study.rules, false
      end
    end
    if is_settled then
      return
    end
  end
end

---Documents of types that no round got to must not pass as unruled, nor under a key that matches any id.
---@param study cosmid.Study
local function claim_strays(study)
  local strays, known = study.trial.strays, study.trial.scores[""]
  if strays.total > 0 then
    local group = { container = study.place.name, has_field = {}, documents = {} }
    group.reading = guess.blind(group, "none", "unknown")
    strays.total = strays.total + (known and known.total or 0)
    study.groups[""], study.trial.scores[""] = group, strays
  end
end

---@param self cosmid.Draft
---@param studies cosmid.Study[]
---@return { total: integer, explained: integer, slashes: integer, gateway: integer }
local function annotate(self, studies)
  local sums = { total = 0, explained = 0, slashes = 0, gateway = 0 }
  for _, study in ipairs(studies) do
    sums.slashes, sums.gateway = sums.slashes + study.trial.slashes, sums.gateway + study.trial.gateway
    for _, entity in ipairs(self.entities) do
      local label = study.labels[entity.name]
      if label then
        local score = study.trial.scores[label]
        sums.total, sums.explained = sums.total + score.total, sums.explained + score.explained
        entity.notes = notes.of_entity(study.groups[label], score, study.partition_key)
      end
    end
    if not next(study.groups) then
      table.insert(self.notes, ("Container %s is empty, so it has no rule."):format(draft.literal(study.place.name)))
    end
  end
  return sums
end

---@param options cosmid.Options
---@return cosmid.Draft
---@return integer unexplained how many documents
return function(options)
  local studies = {}
  for i, place in ipairs(places.open(options)) do
    studies[i] = { place = place, sample = sample.new() }
    trial.glance(studies[i])
  end
  learn(studies)
  progress.stop()
  for _, study in ipairs(studies) do
    claim_strays(study)
  end
  local self, source = assemble(studies), options.database and "database " .. options.database or options.file
  source = source == "-" and "standard input" or source
  if not self.entities[1] then
    failure.raise("%s has no documents to learn from. Use --model, with the output of ModelDump.cs", source)
  end

  local sums = annotate(self, studies)
  local counts = ("%s of %s"):format(text.number(sums.explained), text.count(sums.total, "document"))
  table.insert(self.notes, 1, ("Rules that cosmid init learnt from %s. They explain %s."):format(source, counts))
  table.insert(self.notes, 2, notes.of_policy(sums.slashes))
  for _, note in ipairs(options.file and notes.of_export(studies[1], options.container ~= nil) or {}) do
    table.insert(self.notes, note)
  end
  self.from_notes = notes.of_formats(self.from)
  if sums.slashes == 0 and sums.gateway > 0 then
    self.mode_note = ("DECIDE: this blocks %s."):format(text.count(sums.gateway, "document"))
  end
  draft.set_policy(self, sums.slashes > 0 and "switch" or "rewrite")
  return self, sums.total - sums.explained
end

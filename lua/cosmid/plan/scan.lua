-- Reads one scope into a run: classifies its documents, and keeps what is not plainly ok.
local classify = require("cosmid.plan.classify")
local codec = require("cosmid.native.codec")
local conflicts = require("cosmid.plan.conflicts")
local findings = require("cosmid.run.findings")
local hooks = require("cosmid.rules.hooks")
local json = require("cosmid.native.json")
local partition = require("cosmid.partition")
local set = require("cosmid.native.set")
local tenants = require("cosmid.run.tenants")

local scan = {}

---@alias cosmid.Visitor fun(doc: cosmid.Document, position: integer)

---Sees each document of a scan. A finding that it returns takes the place of the document's own.
---@alias cosmid.Watch fun(doc: cosmid.Document, key?: string, finding?: cosmid.Finding): cosmid.Finding?

---What a scan needs of its source besides the documents.
---@class cosmid.Source
---@field find fun(next_id: (fun(): string?), visit: cosmid.Visitor) visits at least the documents with those ids
---@field text_at? fun(position: integer, size: integer): string where a document can be had again for free

---@class cosmid.Scan
---@field run cosmid.Run
---@field scope cosmid.Scope
---@field source cosmid.Source
---@field entities cosmid.Entity[]
---@field classifier cosmid.Classifier
---@field has_passed boolean whether some document has no row
---@field has_plain_new_id boolean whether such a document could hold a new id
---@field places? cosmid.native.Set where each row is and wants to be, while no two of those are the same
---@field sieve? cosmid.native.Sieve none where every document must be visited
---@field package keeps_bodies boolean
---@field package job cosmid.Job
---@field package passed table<cosmid.Entity, integer>
---@field package watch? cosmid.Watch
local Scan = {}
Scan.__index = Scan

---@param job cosmid.Job
---@param container? cosmid.Container none for an export
---@param entities cosmid.Entity[]
---@param source cosmid.Source
---@return cosmid.Scan
function scan.new(job, container, entities, source)
  local self = setmetatable({ job = job, run = job.run, entities = entities, source = source, passed = {} }, Scan)
  self.scope = tenants.add_scope(job.run, job.tenant, container and container.name)
  self.classifier = classify.new(job.model, entities, container)
  self.watch = job.watcher and job.watcher:watch(self)
  self.sieve = not (self.watch or job.readings) and self.classifier.claims.sieve or nil
  self.keeps_bodies = job.run.path ~= nil or not source.text_at
  self.places = set.new()
  return self
end

---Most runs have no conflict, and no document that is read twice. While that is plain to see, they are spared the
---indexes that find those.
---@private
---@param key? string
---@param id? string
---@param new_id? string
function Scan:note_places(key, id, new_id)
  local places = self.places --[[@as cosmid.native.Set]]
  if not (key and id and places:add(key, id) and (not new_id or new_id == id or places:add(key, new_id))) then
    places:clear()
    self.places = nil
    self.run:create_indexes()
  end
end

---@param entity cosmid.Entity
---@param count integer
function Scan:pass(entity, count)
  self.passed[entity] = (self.passed[entity] or 0) + count
end

---@param counts integer[] what the sieve passed, by claim
function Scan:pass_all(counts)
  for i, count in ipairs(counts) do
    self:pass(self.classifier.claims.entities[i], count)
  end
end

---@private
---@param doc cosmid.Document
---@param position integer
---@param entity? cosmid.Entity
---@param key? string
---@param finding cosmid.Finding
function Scan:record(doc, position, entity, key, finding)
  local id, new_id = json.get(doc, "id"), finding.new_id
  id = type(id) == "string" and id or nil
  if new_id then
    finding.reason = key and partition.is_valid(key) and finding.reason or "partition_value"
    self.has_plain_new_id = self.has_plain_new_id or not codec.is_marked(new_id)
  end
  if self.places then
    self:note_places(key, id, new_id)
  end
  local document = findings.add(self.run, self.scope, entity, key, id, position, json.size(doc), finding)
  if new_id and self.keeps_bodies then
    findings.add_bodies(self.run, document, doc, finding)
  end
end

---@param doc cosmid.Document
---@param position integer
function Scan:visit(doc, position)
  local classifier, readings = self.classifier, self.job.readings
  if readings then
    local key = classifier:partition_key(doc, (classifier.claims:owner(doc)))
    if key and not partition.starts_with(key, readings) then
      return
    end
  end
  local fault, entity, finding
  if self.watch then -- the rules are a run's, and can no longer be mended
    fault, entity, finding = hooks.attempt(classifier.classify, classifier, doc)
    finding = fault or finding
  else
    entity, finding = classifier:classify(doc)
  end
  local key = (finding or self.watch) and classifier:partition_key(doc, entity) or nil
  finding = self.watch and self.watch(doc, key, finding) or finding
  if finding then
    self:record(doc, position, entity, key, finding)
  elseif entity then
    self.passed[entity] = (self.passed[entity] or 0) + 1
  end
end

---The document of a row that has a new id.
---@param row cosmid.Row
---@return string
function Scan:body_of(row)
  return self.source.text_at and self.source.text_at(row.position, row.size)
    or findings.bodies(self.run, row.document).old
end

---Forgets what was read, to read again.
function Scan:restart()
  tenants.clear_scope(self.run, self.scope)
  self.passed, self.has_plain_new_id, self.places = {}, false, set.new()
end

---@param kind "full"|"filtered"|"foreign"
function Scan:finish(kind)
  for _, entity in ipairs(self.entities) do
    tenants.set_passed(self.run, self.job.tenant, entity.name, self.passed[entity] or 0)
    self.has_passed = self.has_passed or (self.passed[entity] or 0) > 0
  end
  conflicts.find(self)
  if self.places then
    self.places:clear()
  end
  self.scope.scan = kind
  tenants.save_scope(self.run, self.scope)
end

return scan

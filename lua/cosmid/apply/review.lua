-- Reads a run's target again in full: an audit, plus a comparison with what the run did.
local compare = require("cosmid.compare")
local directions = require("cosmid.apply.directions")
local failure = require("cosmid.failure")
local findings = require("cosmid.run.findings")
local fleet = require("cosmid.fleet")
local json = require("cosmid.native.json")
local partition = require("cosmid.partition")
local places = require("cosmid.run.places")
local planner = require("cosmid.plan.planner")
local reshape = require("cosmid.plan.reshape")
local shards = require("cosmid.run.shards")
local target = require("cosmid.apply.target")
local tenants = require("cosmid.run.tenants")

local review = {}

local CLOCK_SLACK = 60 -- seconds

---@class cosmid.Checked
---@field as_planned integer moved documents that have the planned content
---@field written_since integer

---@class cosmid.Review: cosmid.Watcher
---@field run cosmid.Run the one under review
---@field tenant cosmid.Tenant
---@field scopes table<string, cosmid.Scope> the run's, by container
---@field watched table<cosmid.Scope, cosmid.Scan>
---@field is_share boolean
---@field clock_offset integer seconds that the server is ahead
---@field read integer documents
---@field checked? cosmid.Checked none after a revert
local Review = {}
Review.__index = Review

---@param container cosmid.Container
function Review:adopt(container)
  self.clock_offset = container.account.clock_offset
  local scope = self.scopes[container.name]
  if scope and scope.scan ~= "foreign" then
    target.check_account(self.tenant, container.account)
    target.check_container(scope, container)
    container.session:absorb(scope.session)
  end
end

---After apply: a moved document has the planned content, unless someone has written it since.
---@private
---@param scope cosmid.Scope
---@param doc cosmid.Document
---@param id string
---@param key? string
---@return cosmid.Finding?
function Review:check_moved(scope, doc, id, key)
  local move, checked = places.find(self.run, scope, "new", id, key), assert(self.checked)
  if not (move and move.state == "moved") then
    return nil
  end
  places.mark_seen(self.run, move)
  local bodies = findings.bodies(self.run, move.document)
  local planned = bodies.new or bodies.old
  local is_exact = reshape.for_writing(json.parse(planned), id) == reshape.for_writing(doc, id) -- the quick test
  local differences = is_exact and {} or compare.bodies(planned, json.text(doc), bodies.expires_at and "ttl")
  if not differences[1] then
    checked.as_planned = checked.as_planned + 1
  elseif scope.container and json.get(doc, "_etag") ~= move.etag then
    checked.written_since = checked.written_since + 1
  else
    return { reason = "altered", detail = compare.describe(differences) }
  end
  return nil
end

---@param move? cosmid.Move
---@return boolean
local function is_at_old_id(move)
  return move ~= nil and (move.state == "planned" or move.state == "reverted")
end

---Whether another copy of the run file seems to have made a move, which only that copy can then undo exactly.
---@private
---@param move? cosmid.Move
---@param doc cosmid.Document at its new id
---@return boolean
function Review:is_moved_elsewhere(move, doc)
  if not (move and is_at_old_id(move)) or move.problem then
    return false
  end
  local bodies = findings.bodies(self.run, move.document)
  local is_the_twin = bodies.twin and not compare.bodies(bodies.twin, json.text(doc), "ttl")[1]
  if is_the_twin or not (self.is_share or bodies.is_transformed) then
    return false
  end
  return directions.holds(doc, bodies.new or bodies.old, bodies.expires_at)
end

---After revert: a document that could not go back is a conflict, and one that is as it was before is no news.
---@private
---@param scope cosmid.Scope
---@param doc cosmid.Document
---@param id string
---@param key? string
---@return cosmid.Finding?
function Review:check_reverted(scope, doc, id, key)
  local arrived = places.find(self.run, scope, "new", id, key)
  if arrived and arrived.state == "moved" then
    return arrived.problem and { reason = arrived.problem, detail = arrived.problem_detail }
  elseif self:is_moved_elsewhere(arrived, doc) then
    return { reason = "moved_elsewhere" }
  elseif arrived and arrived.reason == "merge" and is_at_old_id(arrived) then -- the twin that the plan found
    return { reason = "ok" }
  elseif is_at_old_id(places.find(self.run, scope, "old", id, key)) then
    return { reason = "ok" }
  end
  return nil
end

---@private
---@param doc cosmid.Document
---@return boolean
function Review:is_older_than_plan(doc)
  local written = json.get(doc, "_ts")
  return type(written) == "number" and written < self.run:get("planned_at") + self.clock_offset - CLOCK_SLACK
end

---@param scan cosmid.Scan
---@return cosmid.Watch?
function Review:watch(scan)
  local scope = self.scopes[scan.scope.container or ""]
  if not scope then
    return nil
  end
  self.watched[scope] = scan
  return function(doc, key, finding)
    self.read = self.read + 1
    local id = json.get(doc, "id")
    if type(id) ~= "string" then
      return nil
    elseif self.checked then
      return self:check_moved(scope, doc, id, key)
    elseif finding and finding.reason == "unruled_raw" and self:is_older_than_plan(doc) then
      return { reason = "unruled" } -- the old app lived with it
    end
    return self:check_reverted(scope, doc, id, key)
  end
end

---@param job cosmid.Job
function Review:finish(job)
  if not self.checked then
    return
  end
  for scope, scan in pairs(self.watched) do
    local expected = self.tenant.output and not job.readings and tenants.documents_after(self.run, scope) or 0
    for move in places.unseen(self.run, scope) do
      expected = expected - 1
      if not job.readings or partition.starts_with(move.partition_key, job.readings) then
        local entity = { name = move.entity, container = move.container }
        findings.add(job.run, scan.scope, entity, move.partition_key, move.new_id, -1, 0, { reason = "missing" })
      end
    end
    if self.read < expected then -- no app deletes from an export
      local detail = ("%d fewer"):format(expected - self.read)
      findings.add(job.run, scan.scope, nil, nil, nil, -1, 0, { reason = "fewer", detail = detail })
    end
  end
end

---@param run cosmid.Run
---@param tenant cosmid.Tenant
---@param checked? cosmid.Checked
---@return cosmid.Review
local function new_review(run, tenant, checked)
  local self =
    setmetatable({ run = run, tenant = tenant, scopes = {}, watched = {}, checked = checked, read = 0 }, Review)
  self.is_share = shards.progress(run) ~= nil
  for _, scope in ipairs(tenants.scopes(run, tenant)) do
    self.scopes[scope.container or ""] = scope
  end
  return self
end

---@param run cosmid.Run
---@param direction cosmid.Direction the way that the documents last went
---@param options cosmid.Options
---@return cosmid.Run audit
---@return cosmid.Checked? checked
function review.audit(run, direction, options)
  local checked = not direction.is_backward and { as_planned = 0, written_since = 0 } or nil
  local brief, reviews = { entries = {}, sources = tenants.rules(run) }, {}
  for i, tenant in ipairs(fleet.pick(tenants.all(run), options.only)) do
    if tenant.entry.file and tenant.is_planned then
      tenant.entry.file = tenant.output
        or tenant.export
        or failure.raise("this plan has no result to verify yet: apply it with --out")
    end
    brief.entries[i], reviews[tenant.name] = tenant.entry, new_review(run, tenant, checked)
  end
  brief.options = setmetatable({
    full = true,
    only = options.only or { run:get("only") }, -- for the report to say so
    partition = options.partition or run:get("partition"),
    reverse = (run:get("reverse") == 1) ~= direction.is_backward,
  }, { __index = options })
  function brief.watcher_for(name)
    return reviews[name]
  end
  places.list(run, "new")
  if direction.is_backward then
    places.list(run, "old")
  end
  return planner.audit(brief), checked
end

return review

-- What a run comes to. `--format json` prints this table, and the other formats draw on it.
local array = require("cosmid.document").array
local estimate = require("cosmid.report.estimate")
local json = require("cosmid.native.json")
local notes = require("cosmid.report.notes")
local reasons = require("cosmid.reasons")
local tally = require("cosmid.run.tally")
local text = require("cosmid.text")
local verdict = require("cosmid.report.verdict")

local summary = {}

local EXAMPLES = 3
local FINDING_ORDER = { "blocked", "conflict", "unmatched", "unruled", "rewrite", "kept", "ok" }
local EXIT_CODES = { decide = 3, rewrite = 2 }

summary.STATES = { "planned", "moving", "moved", "reverting", "reverted", "gone" }

---@alias cosmid.Counts table<string, integer> by status, or by state

---@class cosmid.EntitySummary
---@field name string
---@field container string
---@field policy string
---@field can_change boolean
---@field why string
---@field counts cosmid.Counts

---@class cosmid.TenantSummary
---@field name? string
---@field source string
---@field is_planned boolean
---@field error? string
---@field counts cosmid.Counts
---@field moves cosmid.Counts
---@field scans { container: string?, scan: string }[]

---@class cosmid.Example
---@field tenant? string
---@field container? string
---@field entity? string
---@field partition_key? cosmid.Document
---@field id? string
---@field new_id? string
---@field detail? string

---@class cosmid.FindingSummary
---@field code string
---@field status string
---@field advice string
---@field needs_decision boolean
---@field count integer
---@field done integer how many of them have moved, or are gone
---@field examples cosmid.Example[]

---@class cosmid.Summary
---@field command string
---@field verdict cosmid.Verdict
---@field counts cosmid.Counts
---@field decisions integer documents that need one
---@field apps cosmid.App[]
---@field entities cosmid.EntitySummary[]
---@field tenants cosmid.TenantSummary[]
---@field findings cosmid.FindingSummary[]
---@field caveats string[] the notes that limit the verdict
---@field notes string[]
---@field estimate? cosmid.Estimate for the moves that are left
---@field moves? cosmid.Counts
---@field checked? cosmid.Checked
---@field shards? { count: integer, done: integer[], unfinished: integer[], missing: integer[] }
---@field usage? { request_units: number, requests: integer, throttled: integer }
---@field next? string the command to type

---@param names string[]
---@return cosmid.Counts
local function zeroes(names)
  local counts = {}
  for _, name in ipairs(names) do
    counts[name] = 0
  end
  return counts
end

---@param counts cosmid.Counts
---@param name string
---@param amount integer
local function add(counts, name, amount)
  counts[name] = (counts[name] or 0) + amount
end

---@param run cosmid.Run
---@param code string
---@param count integer no more than there are, as looking for another would read the whole run
---@return cosmid.Example[]
local function list_examples(run, code, count)
  local examples, next_row = {}, tally.listed(run, code, count)
  for i = 1, count do
    local row = next_row()
    if not row then
      break -- an apply that is running has settled it
    end
    examples[i] = {
      tenant = row.tenant,
      container = row.container,
      entity = row.entity,
      partition_key = row.partition_key and json.parse(row.partition_key),
      id = row.id,
      new_id = row.new_id,
      detail = row.detail,
    }
  end
  return examples
end

---@param run cosmid.Run
---@param all cosmid.TenantTally[]
---@return cosmid.FindingSummary[]
local function list_findings(run, all)
  local counts, done = {}, {}
  for _, tenant in ipairs(all) do
    for _, bucket in ipairs(tenant.buckets) do
      add(counts, bucket.reason, bucket.count)
      if bucket.is_problem == 0 and (bucket.state == "moved" or bucket.state == "gone") then
        add(done, bucket.reason, bucket.count)
      end
    end
  end
  counts.ok = nil
  local found, codes = array(), text.sorted_keys(counts)
  for _, status in ipairs(FINDING_ORDER) do
    for _, code in ipairs(codes) do
      local reason = reasons.by_code[code]
      if reason.status == status then
        found[#found + 1] = {
          code = code,
          status = status,
          advice = reason.text,
          needs_decision = reason.needs_decision,
          count = counts[code],
          done = done[code] or 0,
          examples = list_examples(run, code, math.min(counts[code], EXAMPLES)),
        }
      end
    end
  end
  return found
end

---@param all cosmid.TenantTally[]
---@return cosmid.EntitySummary[] in order of name
local function list_entities(all)
  local by_name = {}
  for _, tenant in ipairs(all) do
    for _, row in ipairs(tenant.entities) do
      if not by_name[row.name] then
        by_name[row.name] = { name = row.name, counts = zeroes(reasons.STATUSES) }
      end
      local entity = by_name[row.name]
      if not entity.why or row.outlook.can_change and not entity.can_change then -- tenants' rules may differ
        entity.container, entity.policy = row.container, row.policy
        entity.can_change, entity.why = row.outlook.can_change, row.outlook.why
      end
      add(entity.counts, "ok", row.passed)
    end
    for _, bucket in ipairs(tenant.buckets) do
      if bucket.entity then
        add(by_name[bucket.entity].counts, reasons.by_code[bucket.reason].status, bucket.count)
      end
    end
  end
  local entities = array()
  for i, name in ipairs(text.sorted_keys(by_name)) do
    entities[i] = by_name[name]
  end
  return entities
end

---@param tenant cosmid.TenantTally
---@return cosmid.TenantSummary
local function describe_tenant(tenant)
  local counts, moves, scans = zeroes(reasons.STATUSES), zeroes(summary.STATES), array()
  for _, row in ipairs(tenant.entities) do
    add(counts, "ok", row.passed)
  end
  for _, bucket in ipairs(tenant.buckets) do
    add(counts, reasons.by_code[bucket.reason].status, bucket.count)
    if bucket.state then
      add(moves, bucket.state, bucket.count)
    end
  end
  for i, scope in ipairs(tenant.scopes) do
    scans[i] = { container = scope.container, scan = scope.scan }
  end
  return {
    name = tenant.name ~= "" and tenant.name or nil,
    source = tenant.entry.database or tenant.entry.file,
    is_planned = tenant.is_planned,
    error = tenant.error,
    counts = counts,
    moves = moves,
    scans = scans,
  }
end

---@param total cosmid.Counts
---@param counts cosmid.Counts
local function add_all(total, counts)
  for name, amount in pairs(counts) do
    add(total, name, amount)
  end
end

---@param run cosmid.Run
---@param command string
---@return cosmid.Summary
function summary.of(run, command)
  local all, counts, moves = tally.tenants(run), zeroes(reasons.STATUSES), zeroes(summary.STATES)
  local apps, overall = verdict.apps(all)
  ---@type cosmid.Summary
  local self = {
    command = command,
    verdict = overall,
    counts = counts,
    moves = moves,
    decisions = 0,
    apps = apps,
    entities = list_entities(all),
    tenants = {},
    findings = list_findings(run, all),
    estimate = estimate(all),
    caveats = array(notes.caveats(run, all)),
    notes = {},
  }
  for i, tenant in ipairs(all) do
    self.tenants[i] = describe_tenant(tenant)
    add_all(counts, self.tenants[i].counts)
    add_all(moves, self.tenants[i].moves)
  end
  for _, finding in ipairs(self.findings) do
    if finding.needs_decision then
      self.decisions = self.decisions + finding.count
    end
  end
  for _, app in ipairs(apps) do
    array(app.advice)
  end
  self.notes = array(notes.all(self, all))
  return self
end

---The exit code of an audit.
---@param self cosmid.Summary
---@return integer
function summary.exit_code(self)
  return EXIT_CODES[self.verdict] or 0
end

return summary

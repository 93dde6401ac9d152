-- What a run comes to. `--format json` prints this table, and the other formats draw on it.
local array = require("cosmid.document").array
local charges = require("cosmid.cosmos.charges")
local json = require("cosmid.native.json")
local reasons = require("cosmid.reasons")
local tally = require("cosmid.run.tally")
local text = require("cosmid.text")
local verdict = require("cosmid.report.verdict")

local summary = {}

local EXAMPLES, TENANTS_AT_ONCE = 3, 16
local ASSUMED_RATE = 5000 -- half of what one physical partition can take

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

---@class cosmid.FindingSummary
---@field code string
---@field status string
---@field advice string
---@field needs_decision boolean
---@field count integer
---@field examples table[]

---@class cosmid.Summary
---@field command string
---@field verdict cosmid.Verdict
---@field counts cosmid.Counts
---@field decisions integer documents that need one
---@field apps cosmid.App[]
---@field entities cosmid.EntitySummary[]
---@field tenants cosmid.TenantSummary[]
---@field findings cosmid.FindingSummary[]
---@field notes string[]
---@field estimate? { request_units: integer, seconds: integer, is_rate_assumed: boolean } for the moves that are left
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

---@param amount integer
---@param name? string
---@param ... cosmid.Counts?
local function add(amount, name, ...)
  for _, counts in ipairs(name and { ... } or {}) do
    counts[name] = counts[name] + amount
  end
end

---@param run cosmid.Run
---@param counts table<string, integer> by reason
---@return cosmid.FindingSummary[]
local function list_findings(run, counts)
  local found = array()
  for _, status in ipairs({ "blocked", "conflict", "unmatched", "unruled", "rewrite", "kept", "ok" }) do
    for _, code in ipairs(text.sorted_keys(counts)) do
      local reason = reasons.by_code[code]
      if reason.status == status and code ~= "ok" then
        local examples, next_row = {}, tally.listed(run, code, EXAMPLES)
        for i = 1, math.min(counts[code], EXAMPLES) do
          local row = assert(next_row())
          examples[i] = {
            tenant = row.tenant,
            entity = row.entity,
            container = row.container,
            id = row.id,
            new_id = row.new_id,
            detail = row.detail,
          }
          examples[i].partition_key = row.partition_key and json.parse(row.partition_key)
        end
        found[#found + 1] = {
          code = code,
          status = status,
          advice = reason.text,
          needs_decision = reason.needs_decision,
          count = counts[code],
          examples = examples,
        }
      end
    end
  end
  return found
end

---@param all cosmid.TenantTally[]
---@return table?
local function estimate(all)
  local units, longest, total, is_rate_assumed = 0, 0, 0, false
  for _, tenant in ipairs(all) do
    local rates, seconds = {}, 0
    for _, scope in ipairs(tenant.scopes) do
      rates[scope.scope] = scope.container and (scope.rate or false)
    end
    for _, bucket in ipairs(tenant.buckets) do
      local rate = rates[bucket.scope]
      if rate ~= nil and (bucket.state == "planned" or bucket.state == "moving" or bucket.state == "reverted") then
        local cost = charges.moves(bucket.count, bucket.bytes) * (bucket.reason == "merge" and 1.5 or 1)
        units, seconds, is_rate_assumed =
          units + cost, seconds + cost / (rate or ASSUMED_RATE), is_rate_assumed or not rate
      end
    end
    longest, total = math.max(longest, seconds), total + seconds
  end
  local seconds = math.ceil(math.max(longest, total / TENANTS_AT_ONCE))
  return units > 0 and { request_units = math.ceil(units), seconds = seconds, is_rate_assumed = is_rate_assumed } or nil
end

---@param self cosmid.Summary
---@param run cosmid.Run
---@param all cosmid.TenantTally[]
local function add_notes(self, run, all)
  local scans, extra, unused = {}, {}, {}
  for _, tenant in ipairs(all) do
    extra[tenant.note or ""] = true
    for _, scope in ipairs(tenant.scopes) do
      scans[scope.scan] = scans[scope.scan] or {}
      scans[scope.scan][scope.container or "the export"] = true
    end
  end
  for _, entity in ipairs(self.entities) do
    local total = 0
    for _, count in pairs(entity.counts) do
      total = total + count
    end
    unused[entity.name] = total == 0 or nil
  end
  for _, note in ipairs({
    { scans.full, "Read in full: %s." },
    {
      scans.filtered,
      "Filtered by the server: %s. Only ids that can change and a sample of each entity were read, so the ok and unruled counts are not totals. --full reads everything.",
    },
    { scans.foreign, "Not in the rules, and searched only for ids that an older EF wrote: %s." },
    { next(scans) and unused, "No document matches: %s. Check each one's container and discriminator." },
    {
      { [run:get("partition") or ""] = run:get("partition") },
      "Only partition %s was read, so the verdict is for it alone.",
    },
  }) do
    self.notes[#self.notes + 1] = note[1]
        and next(note[1])
        and note[2]:format(table.concat(text.sorted_keys(note[1]), ", "))
      or nil
  end
  for _, note in ipairs(text.sorted_keys(extra)) do
    self.notes[#self.notes + 1] = note ~= "" and note or nil
  end
  if self.estimate then
    table.insert(
      self.notes,
      "Change feed readers will see each moved document as a create, and no delete of its old id."
    )
  end
end

---@param self cosmid.Summary
---@param tenant cosmid.TenantTally
---@param entities table<string, cosmid.EntitySummary>
---@param by_reason table<string, integer>
local function add_tenant(self, tenant, entities, by_reason)
  local own = {
    name = tenant.name ~= "" and tenant.name or nil,
    source = tenant.entry.database or tenant.entry.file,
    is_planned = tenant.is_planned,
    error = tenant.error,
    counts = zeroes(reasons.STATUSES),
    moves = zeroes(summary.STATES),
    scans = array(),
  }
  table.insert(self.tenants, own)
  for i, scope in ipairs(tenant.scopes) do
    own.scans[i] = { container = scope.container, scan = scope.scan }
  end
  for _, row in ipairs(tenant.entities) do
    entities[row.name] = entities[row.name]
      or {
        name = row.name,
        container = row.container,
        policy = row.policy,
        can_change = row.outlook.can_change,
        why = row.outlook.why,
        counts = zeroes(reasons.STATUSES),
      }
    add(row.passed, "ok", self.counts, own.counts, entities[row.name].counts)
  end
  for _, bucket in ipairs(tenant.buckets) do
    local reason = reasons.by_code[bucket.reason]
    add(bucket.count, reason.status, self.counts, own.counts, bucket.entity and entities[bucket.entity].counts)
    add(bucket.count, bucket.state, self.moves, own.moves)
    by_reason[bucket.reason] = (by_reason[bucket.reason] or 0) + bucket.count
    self.decisions = self.decisions + (reason.needs_decision and bucket.count or 0)
  end
end

---@param run cosmid.Run
---@param command string
---@return cosmid.Summary
function summary.of(run, command)
  local all, entities, by_reason = tally.tenants(run), {}, {}
  local self =
    { command = command, decisions = 0, entities = {}, tenants = {}, notes = array(), estimate = estimate(all) }
  self.counts, self.moves = zeroes(reasons.STATUSES), zeroes(summary.STATES)
  for _, tenant in ipairs(all) do
    add_tenant(self, tenant, entities, by_reason)
  end
  for i, name in ipairs(text.sorted_keys(entities)) do
    self.entities[i] = entities[name]
  end
  self.findings = list_findings(run, by_reason)
  self.apps, self.verdict = verdict.apps(all, tally.claims_nothing(all))
  for _, app in ipairs(self.apps) do
    array(app.advice)
  end
  add_notes(self, run, all)
  return self
end

---The exit code of an audit.
---@param self cosmid.Summary
---@return integer
function summary.exit_code(self)
  return self.verdict == "decide" and 3 or self.verdict == "rewrite" and 2 or 0
end

return summary

-- A run's counts and findings, as the reports and the hold on `apply` need them.
local document = require("cosmid.document")
local reasons = require("cosmid.reasons")
local tenants = require("cosmid.run.tenants")

local tally = {}

---Documents of one scope and entity that have the same reason and state.
---@class cosmid.Bucket
---@field tenant integer
---@field scope integer
---@field entity? string
---@field reason string a problem met since the plan comes before the plan's reason
---@field state? string
---@field is_problem integer 1 or 0
---@field count integer
---@field bytes integer

---@class cosmid.EntityRow
---@field tenant integer
---@field name string
---@field container string
---@field app string
---@field policy string
---@field outlook cosmid.Outlook
---@field passed integer

---@class cosmid.TenantTally: cosmid.Tenant
---@field entities cosmid.EntityRow[]
---@field buckets cosmid.Bucket[]
---@field scopes cosmid.Scope[]

-- GROUP BY sorts. Most rows usually share one bucket, so those like the last row are counted without it.
local BUCKETS = [[
  WITH last AS (SELECT scope, entity, reason, state, problem FROM documents ORDER BY document DESC LIMIT 1),
  counted AS (
    SELECT scope, entity, reason, state, problem, count(*) count, sum(size) bytes FROM documents NOT INDEXED
    WHERE (scope, entity, reason, state, problem) IS (SELECT * FROM last)
    UNION ALL
    SELECT scope, entity, reason, state, problem, count(*), sum(size) FROM documents NOT INDEXED
    WHERE (scope, entity, reason, state, problem) IS NOT (SELECT * FROM last) GROUP BY 1, 2, 3, 4, 5
  )
  SELECT tenant, scope, entity, coalesce(problem, reason) reason, state, problem NOT NULL is_problem, count, bytes
  FROM counted CROSS JOIN scopes USING (scope)]]

---Nothing counts for a tenant whose plan is unfinished.
---@param run cosmid.Run
---@return cosmid.TenantTally[]
function tally.tenants(run)
  local all = tenants.all(run) --[[@as cosmid.TenantTally[] ]]
  local outlooks = {}
  for _, tenant in ipairs(all) do
    tenant.entities, tenant.buckets, tenant.scopes = {}, {}, {}
  end
  for _, entity in ipairs(run.db:all("SELECT * FROM entities ORDER BY tenant, name")) do
    outlooks[entity.outlook] = outlooks[entity.outlook] or document.to_table(document.parse(entity.outlook))
    entity.outlook, entity.passed = outlooks[entity.outlook], all[entity.tenant].is_planned and entity.passed or 0
    table.insert(all[entity.tenant].entities, entity)
  end
  for list, sql in pairs({ buckets = BUCKETS, scopes = "SELECT * FROM scopes ORDER BY container" }) do
    for _, row in ipairs(run.db:all(sql)) do
      if all[row.tenant].is_planned then
        table.insert(all[row.tenant][list], row)
      end
    end
  end
  return all
end

---@param all cosmid.TenantTally[]
---@return boolean
function tally.claims_nothing(all)
  for _, tenant in ipairs(all) do
    for _, entity in ipairs(tenant.entities) do
      if entity.passed > 0 then
        return false
      end
    end
    for _, bucket in ipairs(tenant.buckets) do
      if bucket.entity then
        return false
      end
    end
  end
  return true
end

---One document that a report lists.
---@class cosmid.Listed
---@field status string
---@field code string
---@field advice string what the reason means, and what to do
---@field detail? string what is particular to this document
---@field reason string the two together
---@field tenant? string
---@field container? string
---@field entity? string
---@field partition_key? string JSON text
---@field id? string
---@field new_id? string
---@field state? string

local LISTED = [[
  SELECT document, coalesce(problem, reason) code, iif(problem IS NULL, detail, problem_detail) detail, state,
    nullif(name, '') tenant, documents.container, entity, partition_key, id, new_id
  FROM documents NOT INDEXED CROSS JOIN scopes USING (scope) CROSS JOIN tenants USING (tenant)
  WHERE document > ?1 AND is_planned AND iif(?2 IS NULL, status != 'ok', code = ?2) ORDER BY document LIMIT ?3]]

local PROGRESS = {
  moved = "It has been rewritten.",
  gone = "Another writer deleted it, so there was nothing to move.",
  moving = "Its write may have been sent. Run apply again to settle it.",
  reverting = "Its write may have been sent. Run revert again to settle it.",
}

---Iterates over the documents that are not ok, or over those with one reason.
---@param run cosmid.Run
---@param code? string
---@param page_size? integer
---@return fun(): cosmid.Listed?
function tally.listed(run, code, page_size)
  local next_row = run:rows("document", LISTED, code, page_size or 1000)
  return function()
    local row = next_row()
    if row then
      local reason = reasons.by_code[row.code]
      row.status, row.advice = reason.status, reason.status == "rewrite" and PROGRESS[row.state] or reason.text
      row.reason = row.detail and ("%s (%s)"):format(row.advice, row.detail) or row.advice
    end
    return row
  end
end

return tally

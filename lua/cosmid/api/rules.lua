-- Rules and audits, for scripts.
local classify = require("cosmid.plan.classify")
local document = require("cosmid.document")
local fleet = require("cosmid.fleet")
local json = require("cosmid.native.json")
local model = require("cosmid.rules.model")
local planner = require("cosmid.plan.planner")
local progress = require("cosmid.progress")
local reasons = require("cosmid.reasons")
local schema = require("cosmid.schema")
local summary = require("cosmid.report.summary")
local tally = require("cosmid.run.tally")

local rules = {}

---@class cosmid.api.Finding
---@field status cosmid.rules.Status
---@field code string the reason, in one word
---@field advice string what it means, and what to do
---@field detail? string what is particular to this document
---@field entity? string
---@field id? string
---@field new_id? string
---@field document? cosmid.Document from `classify`, for a rewrite: the document as it would be
---@field tenant? string from `audit`
---@field container? string from `audit`
---@field partition_key? cosmid.Document from `audit`: the list of its values

---@class cosmid.api.Rules
---@field private path string
---@field private classifier cosmid.Classifier
local Rules = {}
Rules.__index = Rules

function Rules:__tostring()
  return "rules " .. self.path
end

---@param source string|table
---@param options { params: table?, container: string? }
---@return cosmid.api.Rules
function rules.load(source, options)
  schema.value("rules", source, "string|table")
  schema.record("rules", options, { params = "table", container = "string" })
  local loaded = type(source) == "string" and model.load(source, { params = options.params })
    or model.compile(source, "the rules")
  local classifier = classify.new(loaded, model.entities_in(loaded, options.container))
  return setmetatable({ path = loaded.path, classifier = classifier }, Rules)
end

---Judges one document alone, as if it were in an export. Conflicts take an audit.
---@param doc cosmid.Document|string
---@return cosmid.api.Finding
function Rules:classify(doc)
  -- Hooks start from a document with no edits, and leave it with none, so they get a copy.
  local copy = json.parse(type(doc) == "string" and doc or document.text(doc))
  if json.kind(copy) ~= "object" then
    schema.refuse("classify", "expected a document, a table or the text of a JSON object")
  end
  local entity, found = self.classifier:classify(copy)
  found = found or { reason = "ok" }
  local reason = reasons.by_code[found.reason]
  local finding = {
    status = reason.status,
    code = found.reason,
    advice = reason.text,
    detail = found.detail,
    entity = entity and entity.name,
    id = json.get(copy, "id"),
    new_id = found.new_id,
  }
  if reason.status == "rewrite" then
    finding.document = found.new_body and json.parse(found.new_body) or copy
    finding.document.id = found.new_id
  end
  return finding
end

local AUDIT_OPTIONS = {
  database = "string",
  file = "string",
  tenants = "string",
  container = "string",
  params = "table",
  only = schema.list_of("string"),
  partition = "string",
  full = "boolean",
  reverse = "boolean",
  endpoint = "string",
  auth = fleet.AUTH_METHODS,
  ca_file = "string",
  max_ru = schema.positive,
  priority = { "low", "high" },
  timeout = schema.positive,
}

---@param path string
---@param options cosmid.Options
---@param visit? fun(finding: cosmid.api.Finding)
---@return cosmid.Summary
---@return integer
function rules.audit(path, options, visit)
  schema.value("audit: the rule file", path, "string")
  schema.record("audit: options", options, AUDIT_OPTIONS)
  local _ <close> = setmetatable({}, { __close = progress.stop }) -- the script may outlive a failed audit
  options = document.to_table(options)
  options.rules = path
  local run <close> = planner.audit(planner.brief(options))
  local result = summary.of(run, "audit")
  result.moves = nil
  if visit then
    for row in tally.listed(run) do
      visit({
        status = row.status,
        code = row.code,
        advice = row.advice,
        detail = row.detail,
        entity = row.entity,
        id = row.id,
        new_id = row.new_id,
        tenant = row.tenant,
        container = row.container,
        partition_key = row.partition_key and json.parse(row.partition_key),
      })
    end
  end
  return result, summary.exit_code(result)
end

return rules

-- The verdict for each app, with what it should watch out for.
local formats = require("cosmid.ef.formats")
local reasons = require("cosmid.reasons")
local tally = require("cosmid.run.tally")
local text = require("cosmid.text")

local verdict = {}

verdict.SWITCH_LINES = {
  "<ItemGroup>",
  ('  <RuntimeHostConfigurationOption Include="%s" Value="true" />'):format(formats.SWITCH),
  "</ItemGroup>",
}

---@alias cosmid.Verdict "decide"|"rewrite"|"switch"|"applied"|"nothing"

---@type cosmid.Verdict[] the most pressing first
verdict.KINDS = { "decide", "rewrite", "switch", "applied", "nothing" }

---@class cosmid.App
---@field name? string none for the app that entities share by default
---@field verdict cosmid.Verdict
---@field headline string
---@field switch_required boolean
---@field switch_lines? string[] for the project file
---@field advice string[]

---@class cosmid.AppTally
---@field entities table<string, cosmid.EntityRow>
---@field is_switched boolean whether its policy is the switch
---@field unplanned integer tenants; the rest are documents
---@field decisions integer
---@field slashes integer
---@field waiting integer
---@field moved integer
---@field kept integer

---@param kind cosmid.Verdict
---@return integer higher for what is more pressing
function verdict.urgency(kind)
  for i, other in ipairs(verdict.KINDS) do
    if other == kind then
      return -i
    end
  end
  error("no such verdict: " .. kind)
end

---@return cosmid.AppTally
local function new_app()
  return {
    entities = {},
    is_switched = false,
    unplanned = 0,
    decisions = 0,
    slashes = 0,
    waiting = 0,
    moved = 0,
    kept = 0,
  }
end

---@param app cosmid.AppTally
---@param bucket cosmid.Bucket
local function count(app, bucket)
  local reason = reasons.by_code[bucket.reason]
  if reason.needs_decision then
    app.decisions = app.decisions + bucket.count
  elseif reason.status == "kept" then
    app.kept = app.kept + bucket.count
  elseif bucket.state == "moved" then
    app.moved = app.moved + bucket.count
  elseif reason.status == "rewrite" and bucket.state ~= "gone" then
    app.waiting = app.waiting + bucket.count
  end
  if bucket.reason == "slash" then
    app.slashes = app.slashes + bucket.count
  end
end

---@param apps table<string, cosmid.AppTally>
---@param tenant cosmid.TenantTally
local function add_tenant(apps, tenant)
  local own, app_of = {}, {}
  for _, entity in ipairs(tenant.entities) do
    local app = apps[entity.app] or new_app()
    apps[entity.app], own[app], app_of[entity.name] = app, true, app
    app.entities[entity.name] = entity
    app.is_switched = app.is_switched or entity.policy == "switch"
  end
  if not next(own) then -- its failure must still show in a verdict
    apps[""] = apps[""] or new_app()
    own[apps[""]] = true
  end
  for _, bucket in ipairs(tenant.buckets) do
    if bucket.entity then
      count(app_of[bucket.entity], bucket)
    else
      for app in pairs(own) do -- an unclaimed document may be any app's
        count(app, bucket)
      end
    end
  end
  if not tenant.is_planned then
    for app in pairs(own) do
      app.unplanned = app.unplanned + 1
    end
  end
end

---@param app cosmid.AppTally
---@return boolean whether any document depends on it
local function relies_on_switch(app)
  return app.is_switched and app.kept + app.moved + app.waiting > 0
end

---@param app cosmid.AppTally
---@return string
local function obstacles(app)
  local sentences = {}
  if app.decisions > 0 then
    sentences[#sentences + 1] = text.count(app.decisions, "document needs", "documents need") .. " a decision."
  end
  if app.unplanned > 0 then
    sentences[#sentences + 1] = text.count(app.unplanned, "tenant") .. " could not be planned."
  end
  if relies_on_switch(app) then
    sentences[#sentences + 1] = "The switch is required."
  elseif app.slashes > 0 then
    sentences[#sentences + 1] = "The switch is required, unless you change the keys that hold / or \\."
  end
  return table.concat(sentences, " ")
end

---@param app cosmid.AppTally
---@param claims_nothing boolean
---@return cosmid.Verdict
---@return string headline
local function judge(app, claims_nothing)
  local switch = app.is_switched and "The switch is required. " or ""
  if app.decisions + app.unplanned > 0 then
    return "decide", obstacles(app)
  elseif claims_nothing then
    return "decide", "No entity claims any document. Check the source, and the rules' containers and discriminators."
  elseif app.waiting > 0 then
    return "rewrite", ("%sRewrite %s."):format(switch, text.count(app.waiting, "document"))
  elseif relies_on_switch(app) then
    local missed = text.count(app.kept + app.moved, "document")
    return "switch", ("%sWithout it, the app would miss %s."):format(switch, missed)
  elseif app.moved > 0 then
    return "applied", ("Done: %s rewritten."):format(text.count(app.moved, "document"))
  elseif app.is_switched then
    return "nothing", "Nothing to do. No document depends on the switch yet, but the rules count on it for future keys."
  end
  return "nothing", "Nothing to do."
end

local VALIDATE = "A future key with / or \\ would be stored where no point read reaches it. "
  .. "Make the app refuse those characters in: %s."
local SWITCH_FOR_DATES = "In many cultures, a date puts / in every id. "
  .. 'The switch is recommended (policy = "switch") for: %s.'
local CONVERT_DATES = "In many cultures, a date puts / in every id, and the switch does not escape a single value. "
  .. "Convert to a string: %s."

---@param app cosmid.AppTally
---@return string[]
local function look_ahead(app)
  local advice, seen = {}, {}
  local parts = { [VALIDATE] = {}, [SWITCH_FOR_DATES] = {}, [CONVERT_DATES] = {} }
  for _, name in ipairs(text.sorted_keys(app.entities)) do
    local outlook = app.entities[name].outlook
    for _, line in ipairs(outlook.advice) do
      if not seen[line] then
        advice[#advice + 1], seen[line] = line, true
      end
    end
    for _, part in ipairs(outlook.validate) do
      table.insert(parts[VALIDATE], name .. "." .. part)
    end
    for _, part in ipairs(outlook.dates) do
      table.insert(parts[outlook.switch_helps and SWITCH_FOR_DATES or CONVERT_DATES], name .. "." .. part)
    end
  end
  for _, line in ipairs({ VALIDATE, SWITCH_FOR_DATES, CONVERT_DATES }) do
    if parts[line][1] then
      advice[#advice + 1] = line:format(table.concat(parts[line], ", "))
    end
  end
  return advice
end

---@param all cosmid.TenantTally[]
---@return cosmid.App[] apps
---@return cosmid.Verdict overall the most pressing
function verdict.apps(all)
  local tallies, apps, overall = {}, {}, "nothing"
  for _, tenant in ipairs(all) do
    add_tenant(tallies, tenant)
  end
  local claims_nothing = tally.claims_nothing(all)
  for i, name in ipairs(text.sorted_keys(tallies)) do
    local app = tallies[name]
    local kind, headline = judge(app, claims_nothing)
    if verdict.urgency(kind) > verdict.urgency(overall) then
      overall = kind
    end
    apps[i] = {
      name = name ~= "" and name or nil,
      verdict = kind,
      headline = headline,
      switch_required = app.slashes > 0 or relies_on_switch(app),
      switch_lines = (app.is_switched or app.slashes > 0) and verdict.SWITCH_LINES or nil,
      advice = look_ahead(app),
    }
  end
  return apps, overall
end

return verdict

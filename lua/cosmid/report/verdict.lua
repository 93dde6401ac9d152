-- The verdict for each app, with what it should watch out for.
local formats = require("cosmid.ef.formats")
local reasons = require("cosmid.reasons")
local text = require("cosmid.text")

local verdict = {}

verdict.SWITCH_LINES = {
  "<ItemGroup>",
  ('  <RuntimeHostConfigurationOption Include="%s" Value="true" />'):format(formats.SWITCH),
  "</ItemGroup>",
}

---@alias cosmid.Verdict "decide"|"rewrite"|"switch"|"applied"|"nothing"

---@class cosmid.App
---@field name? string none for the app that entities share by default
---@field verdict cosmid.Verdict
---@field headline string
---@field switch_required boolean
---@field switch_lines? string[] for the project file
---@field advice string[]

---@class cosmid.AppTally
---@field entities table<string, cosmid.EntityRow>
---@field is_switched? boolean
---@field unplanned integer
---@field decisions integer
---@field slashes integer
---@field waiting integer
---@field moved integer
---@field kept integer

---@param app cosmid.AppTally
---@param bucket cosmid.Bucket
local function count(app, bucket)
  local reason = reasons.by_code[bucket.reason]
  local field = reason.needs_decision and "decisions"
    or reason.status == "kept" and "kept"
    or bucket.state == "moved" and "moved"
    or reason.status == "rewrite" and bucket.state ~= "gone" and "waiting"
  if field then
    app[field] = app[field] + bucket.count
  end
  app.slashes = app.slashes + (bucket.reason == "slash" and bucket.count or 0)
end

---@param all cosmid.TenantTally[]
---@return table<string, cosmid.AppTally>
local function tally_apps(all)
  local apps = {}
  for _, tenant in ipairs(all) do
    local own, app_of = {}, {}
    for _, entity in ipairs(tenant.entities) do
      local app = apps[entity.app]
        or { entities = {}, unplanned = 0, decisions = 0, slashes = 0, waiting = 0, moved = 0, kept = 0 }
      app.unplanned = app.unplanned + ((own[app] or tenant.is_planned) and 0 or 1)
      app.is_switched = app.is_switched or entity.policy == "switch"
      apps[entity.app], app.entities[entity.name], own[app], app_of[entity.name] = app, entity, true, app
    end
    for _, bucket in ipairs(tenant.buckets) do
      for app in pairs(bucket.entity and { [app_of[bucket.entity]] = true } or own) do -- an unclaimed one may be any app's
        count(app, bucket)
      end
    end
  end
  return apps
end

---@param app cosmid.AppTally
---@param claims_nothing boolean
---@return cosmid.Verdict
---@return string headline
local function judge(app, claims_nothing)
  local switch = app.is_switched and "The switch is required. " or ""
  if app.decisions + app.unplanned > 0 then
    local needs = app.decisions > 0 and text.count(app.decisions, "document needs", "documents need") .. " a decision. "
      or ""
    local unplanned = app.unplanned > 0 and text.count(app.unplanned, "tenant") .. " could not be planned. " or ""
    local slashes = app.slashes > 0 and "The switch is required, unless you change the keys that hold / or \\." or ""
    return "decide", (needs .. unplanned .. slashes):match("^(.-) ?$")
  elseif claims_nothing then
    return "decide", "No entity claims any document. Check the source, and the rules' containers and discriminators."
  elseif app.waiting > 0 then
    return "rewrite", ("%sRewrite %s."):format(switch, text.count(app.waiting, "document"))
  elseif app.is_switched and app.kept + app.moved > 0 then
    return "switch",
      ("%sWithout it, the app would miss %s."):format(switch, text.count(app.kept + app.moved, "document"))
  elseif app.moved > 0 then
    return "applied", ("Done: %s rewritten."):format(text.count(app.moved, "document"))
  end
  return "nothing", "Nothing to do."
end

---@param app cosmid.AppTally
---@return string[]
local function look_ahead(app)
  local advice, seen, lists = {}, {}, { validate = {}, switchable = {}, dates = {} }
  for _, name in ipairs(text.sorted_keys(app.entities)) do
    local outlook = app.entities[name].outlook
    for _, line in ipairs(outlook.advice) do
      advice[#advice + 1], seen[line] = not seen[line] and line or nil, true
    end
    for _, part in ipairs(outlook.validate) do
      table.insert(lists.validate, name .. "." .. part)
    end
    for _, part in ipairs(outlook.dates) do
      table.insert(outlook.switch_helps and lists.switchable or lists.dates, name .. "." .. part)
    end
  end
  for _, line in ipairs({
    {
      lists.validate,
      "A future key with / or \\ would be stored where no point read reaches it. Make the app refuse those characters in: %s.",
    },
    {
      lists.switchable,
      'In many cultures, a date puts / in every id. The switch is recommended (policy = "switch") for: %s.',
    },
    {
      lists.dates,
      "In many cultures, a date puts / in every id, and the switch does not escape a single value. Convert to a string: %s.",
    },
  }) do
    advice[#advice + 1] = line[1][1] and line[2]:format(table.concat(line[1], ", ")) or nil
  end
  return advice
end

---@param all cosmid.TenantTally[]
---@param claims_nothing boolean
---@return cosmid.App[] apps
---@return cosmid.Verdict overall the most pressing
function verdict.apps(all, claims_nothing)
  local tallies, apps, found = tally_apps(all), {}, {}
  for i, name in ipairs(text.sorted_keys(tallies)) do
    local app = tallies[name]
    local kind, headline = judge(app, claims_nothing)
    found[kind] = kind
    apps[i] = {
      name = name ~= "" and name or nil,
      verdict = kind,
      headline = headline,
      switch_required = app.slashes > 0 or app.is_switched and app.kept + app.moved + app.waiting > 0 or false,
      switch_lines = (app.is_switched or app.slashes > 0) and verdict.SWITCH_LINES or nil,
      advice = look_ahead(app),
    }
  end
  return apps, found.decide or found.rewrite or found.switch or found.applied or "nothing"
end

return verdict

-- Judges a scope's moves together: new ids that are taken or wanted twice, and the order of those that form chains.
local codec = require("cosmid.native.codec")
local findings = require("cosmid.run.findings")
local json = require("cosmid.native.json")
local twins = require("cosmid.plan.twins")

local conflicts = {}

---The new ids that some document may hold. One with a marked id has a row; one that was passed over has none.
---@param scan cosmid.Scan
---@return fun(): string?
local function ids_to_look_for(scan)
  local listed = findings.wanted_ids(scan.run, scan.scope, false)
  local all = scan.has_passed and scan.has_plain_new_id and findings.wanted_ids(scan.run, scan.scope, true)
  return function()
    local row = listed()
    while all and row and not codec.is_marked(row.new_id) do
      row = listed()
    end
    while all and not row do
      row = all()
      if not row then
        return nil
      end
      row = not codec.is_marked(row.new_id) and row or nil
    end
    return row and row.new_id
  end
end

---@param scan cosmid.Scan
---@param mover cosmid.Row
---@param holder cosmid.Document
---@param position integer the holder's
---@param held? cosmid.Row the holder's
local function confront(scan, mover, holder, position, held)
  local run, old = scan.run, scan:body_of(mover)
  if mover.reason == "merge" then -- an export has the twin more than once
    return findings.change(run, mover.document, "contested")
  end
  local verdict = twins.judge(scan.classifier, json.parse(old), holder)
  findings.change(run, mover.document, verdict.reason, verdict.detail)
  if verdict.reason == "merge" then
    findings.save_bodies(run, mover.document, {
      old = old,
      new = verdict.new_body,
      is_transformed = true,
      expires_at = verdict.expires_at,
      twin = json.text(holder),
      twin_position = position,
    })
    if held and held.status == "rewrite" then
      findings.change(run, held.document, "ok") -- the merge rewrites it
    end
  end
end

---Numbers the moves of each chain so that a document leaves an id before the next one takes it.
---@param run cosmid.Run
---@param waits_for table<integer, integer> a mover's holder, by document
local function order_chains(run, waits_for)
  local waves = {} ---@type table<integer, integer|false> false if it cannot move
  for first in pairs(waits_for) do
    local path, on_path, at = {}, {}, first
    while at and waves[at] == nil and not on_path[at] do
      path[#path + 1], on_path[at], at = at, #path + 1, waits_for[at]
    end
    local cycle_start = at and on_path[at] or math.huge
    local wave = not at and -1 or waves[at] or false
    for i = #path, 1, -1 do
      local document, status = path[i], findings.status(run, path[i])
      if status == "rewrite" and not wave then
        findings.change(
          run,
          document,
          i >= cycle_start and "cycle" or "taken",
          i < cycle_start and "it cannot move" or nil
        )
      end
      wave = wave and status == "rewrite" and wave + 1
      waves[document] = wave
      findings.set_wave(run, document, wave or 0)
    end
  end
end

---@param scan cosmid.Scan one that has read its documents
function conflicts.find(scan)
  local run, scope, classifier, waits_for = scan.run, scan.scope, scan.classifier, {}
  if scan.places and not (scan.has_passed and scan.has_plain_new_id) then
    return
  end
  run:create_indexes()
  scan.source.find(ids_to_look_for(scan), function(holder, position)
    local id = json.get(holder, "id")
    if type(id) ~= "string" or not findings.is_wanted(run, scope, id) then
      return
    end
    local entity = classifier.claims:owner(holder)
    local key = classifier:partition_key(holder, entity)
    local held = findings.at(run, scope, id, key, position)
    for _, mover in ipairs(findings.wanting(run, scope, id, key)) do
      if held and held.new_id and held.new_id ~= id and held.container == mover.container then
        waits_for[mover.document] = held.document
      elseif not entity or entity.container == mover.container then
        confront(scan, mover, holder, position, held)
      end
    end
  end)
  findings.mark_contested(run, scope)
  order_chains(run, waits_for)
end

return conflicts

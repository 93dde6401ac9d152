-- What the text and HTML reports say alike.
local reasons = require("cosmid.reasons")
local text = require("cosmid.text")

local phrases = {}

local STATES = {
  { "moved", "moved" },
  { "planned", "not yet moved" },
  { "moving", "sent but not confirmed" },
  { "reverted", "moved back" },
  { "reverting", "sent back but not confirmed" },
  { "gone", "deleted by another writer" },
}

---@param app cosmid.App
---@param app_count integer
---@return string
function phrases.headline(app, app_count)
  if app.name then
    return ("App %s: %s"):format(app.name, app.headline)
  elseif app_count > 1 then
    return "Default app: " .. app.headline
  end
  return app.headline
end

---What comes before the lines for the project file.
---@param apps cosmid.App[]
---@return string? introduction
---@return string[]? lines
function phrases.switch(apps)
  local names, lines = {}, nil
  for _, app in ipairs(apps) do
    if app.switch_lines then
      names[#names + 1], lines = app.name or "the default app", app.switch_lines
    end
  end
  if not lines then
    return nil
  end
  local whose = #apps > 1 and " of " .. table.concat(names, ", ") or ""
  return ("To turn the switch on, add this to the project file%s:"):format(whose), lines
end

---@param entity cosmid.EntitySummary
---@return string
function phrases.outlook(entity)
  return ("%s be affected: %s."):format(entity.can_change and "can" or "cannot", entity.why)
end

---The statuses that are worth a column.
---@param counts cosmid.Counts
---@return string[]
function phrases.statuses(counts)
  local found = {}
  for _, status in ipairs(reasons.STATUSES) do
    if status == "ok" or counts[status] > 0 then
      found[#found + 1] = status
    end
  end
  return found
end

---The documents that no entity claims, as they are in no entity's counts.
---@param summary cosmid.Summary
---@return cosmid.Counts?
function phrases.unclaimed(summary)
  local counts, total = {}, 0
  for status, count in pairs(summary.counts) do
    for _, entity in ipairs(summary.entities) do
      count = count - entity.counts[status]
    end
    counts[status], total = count, total + count
  end
  return total > 0 and counts or nil
end

---@param numbers integer[] in order
---@return string such as "1-3, 7"
local function ranges(numbers)
  local parts, first = {}, numbers[1]
  for i, number in ipairs(numbers) do
    if numbers[i + 1] ~= number + 1 then
      parts[#parts + 1] = first == number and tostring(number) or first .. "-" .. number
      first = numbers[i + 1]
    end
  end
  return table.concat(parts, ", ")
end

---@param shards { count: integer, done: integer[], unfinished: integer[], missing: integer[] }
---@return string
local function describe_shards(shards)
  local line = ("%d of %d done."):format(#shards.done, shards.count)
  for _, kind in ipairs({ "unfinished", "missing" }) do
    local list = shards[kind]
    if list[1] then
      line = line .. (list[2] and " Shares %s are %s." or " Share %s is %s."):format(ranges(list), kind)
    end
  end
  return line
end

---@param moves cosmid.Counts
---@return string?
function phrases.moves(moves)
  local parts = {}
  for _, state in ipairs(STATES) do
    if moves[state[1]] > 0 then
      parts[#parts + 1] = text.number(moves[state[1]]) .. " " .. state[2]
    end
  end
  return parts[1] and table.concat(parts, ", ") .. "."
end

---How far the run has got, and what it costs.
---@param summary cosmid.Summary
---@return { label: string, value: string }[]
function phrases.facts(summary)
  local facts = {}
  local function add(label, format, ...)
    facts[#facts + 1] = { label = label, value = format:format(...) }
  end
  local moves = summary.moves and phrases.moves(summary.moves)
  local checked, estimate, usage = summary.checked, summary.estimate, summary.usage
  if moves then
    add("Moves", "%s", moves)
  end
  if checked then
    local as_planned, written = text.number(checked.as_planned), text.number(checked.written_since)
    add("Checked", "%s as planned, %s written since the move.", as_planned, written)
  end
  if summary.shards then
    add("Shards", "%s", describe_shards(summary.shards))
  end
  if estimate then
    local units, time = text.number(estimate.request_units), text.duration(estimate.seconds)
    local caveat = estimate.is_rate_assumed and " The time is a guess, as the throughput is not known." or ""
    add("Estimate", "apply will take about %s RU and %s.%s", units, time, caveat)
  end
  if usage then
    local units, requests = text.number(usage.request_units), text.count(usage.requests, "request")
    add("Used", "%s RU in %s, %s throttled.", units, requests, text.number(usage.throttled))
  end
  return facts
end

---The advice for all apps, each line once.
---@param apps cosmid.App[]
---@return string[]
function phrases.advice(apps)
  local lines, seen = {}, {}
  for _, app in ipairs(apps) do
    for _, line in ipairs(app.advice) do
      if not seen[line] then
        lines[#lines + 1], seen[line] = line, true
      end
    end
  end
  return lines
end

---The notes other than the caveats, which go beside the verdict.
---@param summary cosmid.Summary
---@return string[]
function phrases.notes(summary)
  local lines, is_caveat = {}, {}
  for _, caveat in ipairs(summary.caveats) do
    is_caveat[caveat] = true
  end
  for _, note in ipairs(summary.notes) do
    if not is_caveat[note] then
      lines[#lines + 1] = note
    end
  end
  return lines
end

---@param tenant cosmid.TenantSummary
---@return string? why it stopped
function phrases.failure(tenant)
  if tenant.error or tenant.is_planned then
    return tenant.error
  end
  return "its plan is unfinished"
end

return phrases

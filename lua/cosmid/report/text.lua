-- `--format text`: the verdict first, and the command to type last. Long lists are cut; the other formats have them.
local columns = require("cosmid.report.columns")
local document = require("cosmid.document")
local phrases = require("cosmid.report.phrases")
local system = require("cosmid.native.system")
local text = require("cosmid.text")
local verdict = require("cosmid.report.verdict")

local MOST_APPS, MOST_TENANTS, MOST_FAILURES, MOST_ENTITIES, MOST_ADVICE = 10, 20, 10, 30, 6
local BOLD, RED, GREEN, YELLOW = "1", "1;31", "1;32", "1;33"
local COLOURS = { decide = RED, rewrite = YELLOW, switch = YELLOW, applied = GREEN, nothing = GREEN }
local VERDICTS = {
  decide = "with decisions to make",
  rewrite = "to rewrite",
  switch = "with the switch required",
  applied = "done",
  nothing = "with nothing to do",
}

local has_colour = system.is_terminal(io.stdout) and (os.getenv("NO_COLOR") or "") == "" and os.getenv("TERM") ~= "dumb"

---@param colour string
---@param value string
---@return string
local function paint(colour, value)
  return has_colour and ("\27[%sm%s\27[0m"):format(colour, value) or value
end

---Where a list is too long, those with the highest rank are shown. Either way they keep their order within a rank.
---@generic T
---@param list T[]
---@param limit integer
---@param rank fun(item: T): integer
---@return T[] shown
---@return T[] rest
local function most_pressing(list, limit, rank)
  if #list <= limit then
    return list, {}
  end
  local sorted, ranks = table.move(list, 1, #list, 1, {}), {}
  for i, item in ipairs(list) do
    ranks[item] = rank(item) * #list - i
  end
  table.sort(sorted, function(a, b)
    return ranks[a] > ranks[b]
  end)
  return table.move(sorted, 1, limit, 1, {}), table.move(sorted, limit + 1, #sorted, 1, {})
end

---@param row { counts: cosmid.Counts, error: string?, is_planned: boolean? } a tenant or an entity
---@return integer
local function urgency(row)
  local counts = row.counts
  if row.error or row.is_planned == false then
    return 4
  elseif counts.blocked + counts.conflict + counts.unmatched > 0 then
    return 3
  elseif counts.unruled > 0 then
    return 2
  end
  return math.min(counts.rewrite + counts.kept, 1)
end

---@param apps cosmid.App[]
---@return string
local function count_verdicts(apps)
  local counts, parts = {}, {}
  for _, app in ipairs(apps) do
    counts[app.verdict] = (counts[app.verdict] or 0) + 1
  end
  for _, kind in ipairs(verdict.KINDS) do
    if counts[kind] then
      parts[#parts + 1] = text.number(counts[kind]) .. " " .. VERDICTS[kind]
    end
  end
  return table.concat(parts, ", ")
end

---A section of the report adds its lines, if it has any.
---@alias cosmid.Section fun(lines: string[], summary: cosmid.Summary)

---@type cosmid.Section
local function verdicts(lines, summary)
  local shown, rest = most_pressing(summary.apps, MOST_APPS, function(app)
    return verdict.urgency(app.verdict)
  end)
  for _, app in ipairs(shown) do
    lines[#lines + 1] = paint(COLOURS[app.verdict], columns.wrap(phrases.headline(app, #summary.apps)))
  end
  if rest[1] then
    lines[#lines + 1] = columns.wrap(("And %s: %s."):format(text.count(#rest, "more app"), count_verdicts(rest)))
  end
  for _, caveat in ipairs(summary.caveats) do
    lines[#lines + 1] = columns.wrap(caveat)
  end
end

---@type cosmid.Section
local function switch(lines, summary)
  local introduction, project_lines = phrases.switch(summary.apps)
  if introduction and project_lines then
    lines[1] = columns.wrap(introduction)
    for _, line in ipairs(project_lines) do
      lines[#lines + 1] = "  " .. line
    end
  end
end

---@param name string
---@param counts? cosmid.Counts none if they are not known
---@param statuses string[]
---@return string[]
local function count_row(name, counts, statuses)
  local row = { name }
  for i, status in ipairs(statuses) do
    row[i + 1] = counts and text.number(counts[status]) or "-"
  end
  return row
end

---@param lines string[]
---@param rows string[][] the first is the heading
local function add_table(lines, rows)
  for i, line in ipairs(columns.table(rows)) do
    lines[#lines + 1] = i == 1 and paint(BOLD, line) or line
  end
end

---@type cosmid.Section
local function tenants(lines, summary)
  if not (summary.tenants[1] and summary.tenants[1].name) then
    return
  end
  local statuses, has_moves = phrases.statuses(summary.counts), false
  for _, tenant in ipairs(summary.tenants) do
    has_moves = has_moves or tenant.moves.moved > 0
  end
  local rows = { { "Tenant", table.unpack(statuses) } }
  if has_moves then
    table.insert(rows[1], "moved")
  end
  local shown, rest = most_pressing(summary.tenants, MOST_TENANTS, urgency)
  for _, tenant in ipairs(shown) do
    local row = count_row(tenant.name, tenant.is_planned and tenant.counts or nil, statuses)
    if has_moves then
      row[#row + 1] = text.number(tenant.moves.moved)
    end
    if phrases.failure(tenant) then
      row[#row + 1] = "failed"
    end
    rows[#rows + 1] = row
  end
  add_table(lines, rows)
  if rest[1] then
    lines[#lines + 1] = ("And %s. --format html lists them all."):format(text.count(#rest, "more tenant"))
  end
end

---Names every tenant that failed, those with the same cause together.
---@type cosmid.Section
local function failures(lines, summary)
  local causes, names, others = {}, {}, {}
  for _, tenant in ipairs(summary.tenants) do
    local cause = phrases.failure(tenant)
    if cause and not names[cause] and #causes < MOST_FAILURES then
      causes[#causes + 1], names[cause] = cause, {}
    end
    if cause then
      table.insert(names[cause] or others, tenant.name or tenant.source)
    end
  end
  for _, cause in ipairs(causes) do
    lines[#lines + 1] = paint(RED, columns.wrap(table.concat(names[cause], ", "), "Failed: "))
    lines[#lines + 1] = columns.wrap(cause, "  ")
  end
  if others[1] then
    lines[#lines + 1] = paint(RED, columns.wrap(table.concat(others, ", "), "Failed: "))
    lines[#lines + 1] = "  --format html gives the cause for each."
  end
end

---@type cosmid.Section
local function entities(lines, summary)
  local statuses, unclaimed = phrases.statuses(summary.counts), phrases.unclaimed(summary)
  local rows = { { "Entity", table.unpack(statuses) } }
  local shown, rest = most_pressing(summary.entities, MOST_ENTITIES, urgency)
  local outlooks, names = {}, {}
  for _, entity in ipairs(shown) do
    rows[#rows + 1] = count_row(entity.name, entity.counts, statuses)
    local outlook = phrases.outlook(entity)
    if not names[outlook] then
      outlooks[#outlooks + 1], names[outlook] = outlook, {}
    end
    table.insert(names[outlook], entity.name)
  end
  if unclaimed then
    rows[#rows + 1] = count_row("(no entity)", unclaimed, statuses)
  end
  add_table(lines, rows)
  if rest[1] then
    lines[#lines + 1] = ("And %s. --format html lists them all."):format(
      text.count(#rest, "more entity", "more entities")
    )
  end
  lines[#lines + 1] = ""
  for _, outlook in ipairs(outlooks) do
    lines[#lines + 1] = columns.wrap(table.concat(names[outlook], ", ") .. " " .. outlook)
  end
end

---@type cosmid.Section
local function facts(lines, summary)
  for i, fact in ipairs(phrases.facts(summary)) do
    lines[i] = columns.wrap(fact.value, ("%-10s"):format(fact.label .. ":"))
  end
end

---@param id? string
---@return string in quotes, where its ends would not show otherwise
local function show_id(id)
  if not id then
    return "(no id)"
  end
  local shown = columns.fit(id, 70)
  return (id == "" or id:find(" ")) and '"' .. shown .. '"' or shown
end

---@param lines string[]
---@param example cosmid.Example
local function add_example(lines, example)
  local place = { example.entity or example.container }
  if example.tenant then
    place[#place + 1] = "tenant " .. example.tenant
  end
  if example.partition_key then
    place[#place + 1] = "partition " .. columns.fit(document.text(example.partition_key), 50)
  end
  local parts = { show_id(example.id) }
  if example.new_id and example.new_id ~= example.id then
    parts[#parts + 1] = "-> " .. show_id(example.new_id)
  end
  if place[1] then
    parts[#parts + 1] = columns.fit("(" .. table.concat(place, ", ") .. ")", 74)
  end
  lines[#lines + 1] = columns.flow(parts, "    ", "      ")
  if example.detail then
    lines[#lines + 1] = columns.wrap(text.shorten(example.detail, 300), "      ")
  end
end

---@type cosmid.Section
local function findings(lines, summary)
  for _, finding in ipairs(summary.findings) do
    local left = finding.count - finding.done
    if left > 0 then
      if lines[1] then
        lines[#lines + 1] = ""
      end
      local title = ("%s: %s"):format(finding.status, text.count(left, "document"))
      lines[#lines + 1] = paint(finding.needs_decision and RED or BOLD, title)
      lines[#lines + 1] = columns.wrap(finding.advice, "  ")
      for _, example in ipairs(finding.done == 0 and finding.examples or {}) do -- or it may have moved by now
        add_example(lines, example)
      end
    end
  end
end

---@param lines string[]
---@param title string
---@param items string[]
local function add_list(lines, title, items)
  for i, item in ipairs(items) do
    lines[1], lines[i + 1] = paint(BOLD, title), columns.wrap(item, "- ")
  end
end

---@type cosmid.Section
local function advice(lines, summary)
  local all = phrases.advice(summary.apps)
  local shown = table.move(all, 1, MOST_ADVICE, 1, {})
  if #all > #shown then
    shown[#shown + 1] = ("And %s more. --format html lists them all."):format(text.number(#all - #shown))
  end
  add_list(lines, "Looking ahead", shown)
end

---@type cosmid.Section
local function notes(lines, summary)
  add_list(lines, "Notes", phrases.notes(summary))
end

---The command is never wrapped, so that it can be copied.
---@type cosmid.Section
local function next_command(lines, summary)
  if summary.next then
    lines[1], lines[2] = paint(BOLD, "Next"), "  " .. text.printable(summary.next)
  end
end

local SECTIONS = { verdicts, switch, tenants, failures, entities, facts, findings, advice, notes, next_command }

---@type cosmid.Renderer
return function(write, summary)
  local blocks = {}
  for _, section in ipairs(SECTIONS) do
    local lines = {}
    section(lines, summary)
    if lines[1] then
      blocks[#blocks + 1] = table.concat(lines, "\n")
    end
  end
  write(table.concat(blocks, "\n\n"), "\n")
end

-- `--format html`: one page that needs no other file. The findings go in as JSON, and page.js shows a few at a time.
local json = require("cosmid.native.json")
local memo = require("cosmid.report.memo")
local phrases = require("cosmid.report.phrases")
local text = require("cosmid.text")

local HEAD = [[
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
]]

local BROWSER = [[
<h2>Documents</h2>
<noscript><p>The list needs JavaScript. --format csv has the same findings.</p></noscript>
<div class="controls">
<input id="search" type="search" placeholder="Search ids, keys, tenants and reasons" aria-label="Search">
<select id="status" aria-label="Status"><option value="">Any status</option></select>
<button id="previous">Previous</button> <button id="next">Next</button>
<span id="shown" role="status"></span>
</div>
<table class="documents">
<thead><tr><th>Status</th><th>Where</th><th>Id</th><th>New id</th><th>Reason</th></tr></thead>
<tbody id="rows"></tbody>
</table>
]]

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---Fills a template in. Every value is escaped, so only the template is markup.
---@alias cosmid.Emit fun(template: string, ...: string|number)

---@param write fun(...: string)
---@return cosmid.Emit
local function emitter(write)
  return function(template, ...)
    local values = { ... }
    for i, value in ipairs(values) do
      values[i] = text.printable(tostring(value)):gsub("[&<>\"']", ENTITIES)
    end
    write(template:format(table.unpack(values)), "\n")
  end
end

---@param emit cosmid.Emit
---@param summary cosmid.Summary
local function emit_verdict(emit, summary)
  emit('<div class="scroll">')
  for _, app in ipairs(summary.apps) do
    emit('<p class="verdict is-%s">%s</p>', app.verdict, phrases.headline(app, #summary.apps))
  end
  emit("</div>")
  for _, caveat in ipairs(summary.caveats) do
    emit("<p><b>%s</b></p>", caveat)
  end
  local introduction, lines = phrases.switch(summary.apps)
  if introduction and lines then
    emit("<p>%s</p><pre>", introduction)
    for _, line in ipairs(lines) do
      emit("%s", line)
    end
    emit("</pre>")
  end
  for _, fact in ipairs(phrases.facts(summary)) do
    emit('<p class="fact"><b>%s:</b> %s</p>', fact.label, fact.value)
  end
  if summary.next then
    emit('<p class="fact"><b>Next:</b> <code>%s</code></p>', summary.next)
  end
end

---@class cosmid.ChartRow
---@field name string
---@field counts? cosmid.Counts none if they are not known
---@field remark string

---A table of counts with a bar in each row, which shows the share of each status.
---@param emit cosmid.Emit
---@param title string
---@param rows cosmid.ChartRow[]
---@param statuses string[]
local function emit_chart(emit, title, rows, statuses)
  emit('<h2>%s</h2><div class="scroll"><table class="chart"><thead><tr><th></th><th></th>', title)
  for _, status in ipairs(statuses) do
    emit('<th class="count"><i class="key %s"></i>%s</th>', status, status)
  end
  emit("<th></th></tr></thead><tbody>")
  for _, row in ipairs(rows) do
    emit('<tr><th scope="row">%s</th><td><div class="bar">', row.name)
    for _, status in ipairs(statuses) do
      if row.counts and row.counts[status] > 0 then
        emit('<i class="%s" style="flex-grow:%s"></i>', status, row.counts[status])
      end
    end
    emit("</div></td>")
    for _, status in ipairs(statuses) do
      emit('<td class="count">%s</td>', row.counts and text.number(row.counts[status]) or "-")
    end
    emit('<td class="remark">%s</td></tr>', row.remark)
  end
  emit("</tbody></table></div>")
end

---@param summary cosmid.Summary
---@return cosmid.ChartRow[]
local function entity_rows(summary)
  local rows, unclaimed = {}, phrases.unclaimed(summary)
  for i, entity in ipairs(summary.entities) do
    rows[i] = { name = entity.name, counts = entity.counts, remark = "It " .. phrases.outlook(entity) }
  end
  if unclaimed then
    rows[#rows + 1] = { name = "(no entity)", counts = unclaimed, remark = "" }
  end
  return rows
end

---@param summary cosmid.Summary
---@return cosmid.ChartRow[] failures first
local function tenant_rows(summary)
  local failed, others = {}, {}
  for _, tenant in ipairs(summary.tenants) do
    local row = { name = tenant.name or tenant.source, counts = tenant.is_planned and tenant.counts or nil }
    local cause = phrases.failure(tenant)
    row.remark = cause and "Failed: " .. cause or phrases.moves(tenant.moves) or ""
    table.insert(cause and failed or others, row)
  end
  return table.move(others, 1, #others, #failed + 1, failed)
end

---@param emit cosmid.Emit
---@param title string
---@param items string[]
local function emit_list(emit, title, items)
  if items[1] then
    emit('<h2>%s</h2><ul class="scroll">', title)
    for _, item in ipairs(items) do
      emit("<li>%s</li>", item)
    end
    emit("</ul>")
  end
end

---@param summary cosmid.Summary
---@return string[]
local function open_findings(summary)
  local items = {}
  for _, finding in ipairs(summary.findings) do
    if finding.count > finding.done then
      local count = text.count(finding.count - finding.done, "document")
      items[#items + 1] = ("%s, %s: %s"):format(finding.status, count, finding.advice)
    end
  end
  return items
end

---A JSON string that cannot end its script element. Its printable form is what the page shows.
---@param value? string
---@return string
local function quote(value)
  return (json.quote(text.printable(value or "")):gsub("<", "\\u003c"))
end

---Each row names its advice by number, which keeps the page small. The advice follows, once it is all known.
---@param write fun(...: string)
---@param listed fun(): cosmid.Listed?
local function write_documents(write, listed)
  local common, advice, numbers, separator = memo(quote), {}, {}, ""
  write('<script id="data" type="application/json">{"rows":[')
  for row in listed do
    if not numbers[row.advice] then
      numbers[row.advice] = #advice
      advice[#advice + 1] = quote(row.advice)
    end
    local place = ("%s,%s,%s"):format(common(row.tenant), common(row.container), common(row.entity))
    local ids = ("%s,%s,%s"):format(common(row.partition_key), quote(row.id), quote(row.new_id))
    write(('%s\n["%s",%s,%s,%d,%s]'):format(separator, row.status, place, ids, numbers[row.advice], common(row.detail)))
    separator = ","
  end
  write('],"advice":[', table.concat(advice, ",\n"), "]}</script>\n")
end

---@type cosmid.Renderer
return function(write, summary, listed)
  local emit, statuses = emitter(write), phrases.statuses(summary.counts)
  write(HEAD, "<style>\n", (require("cosmid.report.page_css")), "</style>\n")
  emit("<title>cosmid %s</title></head><body><h1>cosmid %s</h1>", summary.command, summary.command)
  emit_verdict(emit, summary)
  emit_chart(emit, "Entities", entity_rows(summary), statuses)
  emit_chart(emit, summary.tenants[1].name and "Tenants" or "Source", tenant_rows(summary), statuses)
  emit_list(emit, "Findings", open_findings(summary))
  emit_list(emit, "Looking ahead", phrases.advice(summary.apps))
  emit_list(emit, "Notes", phrases.notes(summary))
  write(BROWSER)
  write_documents(write, listed)
  write("<script>\n", (require("cosmid.report.page_js")), "</script>\n</body>\n</html>\n")
end

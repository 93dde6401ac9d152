local cjson = require("cjson")
local text = require("cosmid.text")
local world = require("spec.support.world")

local line = world.line
local AUDIT = { "audit", "rules.lua", "--file", "in.jsonl" }

local function export(lines, rules)
  local w = world.new()
  w:write("in.jsonl", table.concat(lines, "\n"))
  w:write("rules.lua", rules or world.RULES)
  return w
end

local function audit(w, code, format)
  return w:expect(code, AUDIT[1], AUDIT[2], AUDIT[3], AUDIT[4], "--format", format or "text").out
end

-- Looks for a phrase, wherever its lines were broken.
local function assert_says(report, phrase)
  assert(report:gsub("%s+", " "):find(phrase, 1, true), ("expected %q in:\n%s"):format(phrase, report))
end

-- Only what has to be copied whole may be wider.
local function assert_fits(report)
  for row in report:gmatch("[^\n]+") do
    assert(utf8.len(row) <= 80 or row:find("^  cosmid ") or row:find("<RuntimeHost"), "too wide: " .. row)
  end
end

local function count_lines(report)
  return select(2, report:gsub("\n", ""))
end

describe("the text report", function()
  it("has the verdict first and the command last", function()
    local w <close> = export({ line("gift#card"), line("plain") })
    assert.equal(
      [[
Rewrite 1 document.

Entity     ok  rewrite
OrderLine   1        1

OrderLine can be affected: the id joins 2 values, and OrderId or Sku can hold /
\ ? or #.

rewrite: 1 document
  The target writes another id for its key. Plan and apply to move it.
    o-1|gift^23card -> o-1|gift#card (OrderLine, partition ["t1"])

Looking ahead
- A future key with / or \ would be stored where no point read reaches it. Make
  the app refuse those characters in: OrderLine.OrderId, OrderLine.Sku.

Notes
- Read in full: the export.

Next
  cosmid plan rules.lua --file in.jsonl --run migration.run
]],
      audit(w, 2)
    )
  end)

  it("gives the project-file lines where a slash calls for the switch", function()
    local w <close> = export({ line("shoes/red"), line("a#"), '{"id":"x","$type":"Other"}' })
    local report = audit(w, 3)
    assert.matches("^1 document needs a decision%. The switch is required, unless", report)
    assert_says(report, '<ItemGroup> <RuntimeHostConfigurationOption Include="Microsoft.EntityFrameworkCore.')
    assert.matches("\n%(no entity%) +0 +0 +0 +1\n", report)
    assert.is_true(report:find("\nblocked: ") < report:find("\nrewrite: "))
    assert_fits(report)
  end)

  it("shows three examples of many, with long ids cut in the middle", function()
    local lines = {}
    for i = 1, 50 do
      lines[i] = line(("é"):rep(300) .. "#" .. i)
    end
    local w <close> = export(lines)
    local report = audit(w, 2)
    assert.equal(3, select(2, report:gsub("%-> ", "")))
    assert_says(report, "éé#3")
    assert_fits(report)
  end)

  it("stops asking for what has been done", function()
    local w <close> = world.live({ line("a#"), line("b/") })
    assert_says(
      w:expect(3, "plan", "rules.lua", "--database", "shop", "--run", "plan.run").out,
      "apply will take about"
    )
    local report = w:expect(3, "apply", "plan.run", "--partial").out
    assert_says(report, "Moves: 1 moved.")
    assert_says(report, "blocked: 1 document")
    assert.not_matches("Plan and apply", report)
    assert_says(w:expect(3, "verify", "plan.run").out, "Checked: 1 as planned, 0 written since the move.")
  end)

  it("says which shares are missing", function()
    local w <close> = world.live({ line("a#") })
    w:plan()
    w:expect(0, "apply", "plan.run", "--shard", "2/5")
    assert_says(w:expect(0, "report", "plan.run").out, "Shards: 1 of 5 done. Shares 1, 3-5 are missing.")
  end)

  it("quotes the next command for the shell, and keeps its options", function()
    local w <close> = world.new()
    w:write("it's $x.jsonl", line("a#"))
    local summary = w:summary(2, "audit", "rules.lua", "--file", "it's $x.jsonl", "--param", "a=b c", "--max-ru", "400")
    local expected =
      [[cosmid plan rules.lua --file 'it'\''s $x.jsonl' --max-ru 400 --param 'a=b c' --run migration.run]]
    assert.equal(expected, summary.next)
  end)

  it("has colour on a terminal only, and never with NO_COLOR", function()
    local w <close> = export({ line("a#") })
    local command = text.shell_word(world.executable) .. " " .. table.concat(AUDIT, " ")
    local function on_terminal(env)
      return w:expect(2, { "-qec", command, "/dev/null", program = "script", env = env }).out
    end
    assert.matches("\27[1;33mRewrite 1 document.\27[0m", on_terminal({ TERM = "xterm" }), 1, true)
    assert.not_matches("\27%[[%d;]*m", on_terminal({ TERM = "xterm", NO_COLOR = "1" }))
    assert.not_matches("\27", on_terminal({ TERM = "dumb" }))
    assert.not_matches("\27", audit(w, 2))
  end)
end)

describe("the text report of a fleet", function()
  local function fleet(has_own_apps)
    local w = export({ line("a#") })
    w:write("blocked.jsonl", line("a/"))
    w:write("cut.jsonl", '{"id":')
    w:write(
      "tenants.lua",
      ([[
      local list = {}
      for i = 1, 200 do
        local file = i == 150 and "blocked.jsonl" or i > 170 and "cut.jsonl" or "in.jsonl"
        list[i] = { name = "tenant-" .. i, file = file, app = %s and "app-" .. i or nil }
      end
      return list]]):format(has_own_apps)
    )
    return w
  end

  it("names every failure among 200 tenants, and stays short", function()
    local w <close> = fleet(false)
    local report = w:expect(3, "audit", "rules.lua", "--tenants", "tenants.lua").out
    assert_says(report, "1 document needs a decision. 30 tenants could not be planned.")
    for i = 171, 200 do
      assert.matches("tenant%-" .. i .. "%f[%D]", report:match("\nFailed: .-\n\n"))
    end
    assert.matches("\ntenant%-171 +%- +%- +%- +failed\n", report)
    assert_says(report, "And 180 more tenants.")
    assert_says(report, "tenant tenant-150")
    assert.is_true(count_lines(report) < 80)
    assert_fits(report)
  end)

  it("says beside a canary's verdict that it is not the fleet's", function()
    local w <close> = fleet(false)
    local report = w:expect(2, "audit", "rules.lua", "--tenants", "tenants.lua", "--only", "tenant-7").out
    assert.matches("^Rewrite 1 document.\nOnly these tenants were read, .- alone: tenant%-7.\n\n", report)
    assert.not_matches("\n%- Only these", report)
  end)

  it("puts the most pressing of 200 apps first, and counts the rest", function()
    local w <close> = fleet(true)
    local report = w:expect(3, "audit", "rules.lua", "--tenants", "tenants.lua").out
    assert.matches("^App app%-150: 1 document needs a decision", report)
    assert_says(report, "And 190 more apps: 21 with decisions to make, 169 to rewrite.")
    assert_says(report, "add this to the project file of app-150:")
    assert.is_true(count_lines(report) < 100)
    assert_fits(report)
  end)
end)

describe("the verdict", function()
  local SWITCH = world.rules_with('policy = "switch",')
  local function app_of(code, lines, rules)
    local w <close> = export(lines, rules)
    return w:summary(code, table.unpack(AUDIT)).apps[1]
  end

  it("requires the switch where documents rely on it, and then asks for no validation", function()
    local app = app_of(0, { line("a/"), line("b") }, SWITCH)
    assert.equal("The switch is required. Without it, the app would miss 1 document.", app.headline)
    assert.same({ true, {} }, { app.switch_required, app.advice })
  end)

  it("still gives the lines where the rules count on the switch and no document does", function()
    local app = app_of(0, { line("b") }, SWITCH)
    assert.same({ "nothing", false, 3 }, { app.verdict, app.switch_required, #app.switch_lines })
    assert.matches("the rules count on it", app.headline)
  end)

  it("looks ahead when there is nothing to do", function()
    local app = app_of(0, { line("b") })
    assert.equal("Nothing to do.", app.headline)
    assert.matches("refuse those characters in: OrderLine.OrderId, OrderLine.Sku.", app.advice[1], 1, true)
  end)

  it("recommends the switch for a date key", function()
    local rules = world.RULES:gsub('"Sku"', '{ "Day", type = "DateOnly" }')
    local day = '{"id":"o-1|01.02.2026","TenantId":"t1","$type":"OrderLine","OrderId":"o-1","Day":"2026-02-01"}'
    local advice = table.concat(app_of(0, { day }, rules).advice, "\n")
    assert.matches('The switch is recommended (policy = "switch") for: OrderLine.Day.', advice, 1, true)
  end)

  it("names an entity that EF 8 found by its id, and a later EF will not", function()
    local old = '{"id":"v1","TenantId":"t1","Discriminator":"OrderLine","Sku":"a"}'
    for key, is_named in pairs({ ['"id", "Sku"'] = true, ['"id"'] = false }) do
      local rules = world.RULES:gsub('"OrderId", "Sku"', key):gsub("ef10", "ef8")
      local advice = table.concat(app_of(2, { old }, rules).advice, "\n")
      assert.equal(is_named, advice:find("OrderLine has a key property that is stored as id") ~= nil)
    end
  end)

  it("is never that there is nothing to do when no document was claimed", function()
    assert.matches("^No entity claims any document", app_of(3, { '{"id":"x","$type":"Other"}' }).headline)
  end)
end)

describe("users' text", function()
  local ID = "\27[2J\u{9b}31m\127\u{202e}\r\n"

  for _, format in ipairs({ "text", "json", "jsonl", "csv", "html" }) do
    it("cannot become a terminal escape in " .. format, function()
      local w <close> = export({ line("x", { id = ID, tenant = ID }) })
      local report = audit(w, 3, format):gsub("\r?\n", "")
      assert.matches("u001b[2J", report, 1, true)
      for _, raw in ipairs({ "%c", "\u{9b}", "\u{202e}" }) do
        assert.not_matches(raw, report)
      end
    end)
  end

  it("is exact in json and jsonl", function()
    local w <close> = export({ line("x", { id = ID, tenant = ID }) })
    local finding = cjson.decode(audit(w, 3, "jsonl"))
    local example = cjson.decode(audit(w, 3, "json")).findings[1].examples[1]
    assert.same({ ID, ID, ID, ID }, { finding.id, finding.partition_key[1], example.id, example.partition_key[1] })
  end)

  it("cannot become a formula, a number or a date in csv", function()
    local cells = {
      ["=1+1"] = [["'=1+1"]],
      ["+1"] = [["'+1"]],
      ["-1"] = [["'-1"]],
      ["@SUM(A1)"] = [["'@SUM(A1)"]],
      ["  =1"] = [["'  =1"]],
      ["＝1"] = [["'＝1"]],
      ["\t=1"] = [["\u0009=1"]],
      ["a;=1"] = [["a;'=1"]],
      ['a",=1'] = [["a"",=1"]],
      ["a-1|é"] = [["a-1|é"]],
      ["007"] = [["'007"]],
      ["1e5"] = [["'1e5"]],
      ["12345678901234567890"] = [["'12345678901234567890"]],
      ["2026-01-02T03:04:05"] = [["'2026-01-02T03:04:05"]],
      ["1/2"] = [["'1/2"]],
      ["MARCH1"] = [["'MARCH1"]],
      ["2-Jan"] = [["'2-Jan"]],
      ["42"] = "42",
      ["sku-1"] = "sku-1",
    }
    local lines = {}
    for id in pairs(cells) do
      lines[#lines + 1] = line("x", { id = id })
    end
    local w <close> = export(lines)
    local report = audit(w, 3, "csv")
    assert.matches("^status,reason,tenant,container,entity,partition_key,id,new_id\r\n", report)
    assert.equal(#lines + 1, count_lines(report))
    for _, cell in pairs(cells) do
      assert.matches(',Orders,OrderLine,"[""t1""]",' .. cell .. ",\r\n", report, 1, true)
    end
  end)

  it("cannot become markup in html", function()
    local markup = "</script><!--<img src=x>"
    local w <close> = export({ line("x", { id = markup }) })
    w:write("tenants.lua", ("return { { name = %q, app = %q, file = 'in.jsonl' } }"):format(markup, markup))
    local page = w:expect(3, "audit", "rules.lua", "--tenants", "tenants.lua", "--format", "html").out
    assert.not_matches("<img", page)
    assert.not_matches("<!%-%-", page)
    assert.matches("&lt;img src=x&gt;", page)
    assert.equal(markup, cjson.decode(page:match('application/json">(.-)</script>')).rows[1][6])
  end)

  it("is made printable even where it is not UTF-8", function()
    assert.equal("é\\ufffd[1m\\ud800", text.printable("é\x9b[1m\xED\xA0\x80"))
    assert.equal("\x80\x80...", text.shorten("\x80\x80\x80", 2))
    assert.same({ "éé", "éé..." }, { text.shorten("éé", 2), text.shorten("ééé", 2) })
  end)
end)

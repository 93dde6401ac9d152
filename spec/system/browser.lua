-- The HTML report in Chromium. .ci/run runs this; scripts/test does not, as it needs no browser.
local cjson = require("cjson")
local world = require("spec.support.world")

local MARKUP = "</script><img src=x onerror=\"document.title='taken'\"><b>&amp;"

-- Appended to the report: uses it as a reader would, and replaces it with what was seen.
local READER = [=[<script>
const seen = {}, get = (id) => document.getElementById(id);
const look = (name) => seen[name] = {
  shown: get("shown").textContent,
  rows: get("rows").rows.length,
  first: [...get("rows").rows[0]?.cells ?? []].map((cell) => cell.textContent),
};
const enter = (id, value, event) => { get(id).value = value; get(id).dispatchEvent(new Event(event)); };
look("start");
get("next").click(); look("next");
enter("search", "SKU#99999 acme", "input"); look("one");
enter("search", "nowhere", "input"); look("none");
enter("search", "", "input"); enter("status", "unmatched", "change"); look("unmatched");
seen.title = document.title;
seen.verdict = document.querySelector(".verdict").textContent;
seen.images = document.images.length;
seen.loads = performance.getEntriesByType("resource").length;
seen.bars = [...document.querySelectorAll(".bar")].map((bar) => (
  [...bar.children].filter((part) => part.offsetWidth > 0).map((part) => part.className).join()
));
seen.names = [...document.querySelectorAll(".chart tbody th")].map((cell) => cell.textContent);
document.documentElement.textContent = "SEEN " + encodeURIComponent(JSON.stringify(seen));
</script>]=]

local function read_in_chromium(w, page)
  w:write("page.html", page .. READER)
  local dom = w:expect(0, {
    program = "chromium",
    "--headless",
    "--no-sandbox", -- which root cannot have
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--user-data-dir=" .. w:path("profile"),
    "--dump-dom",
    "file://" .. w:path("page.html"),
  }).out
  local encoded = assert(dom:match("^.-<html[^>]*>SEEN ([^<]*)"), "the page's script failed")
  return cjson.decode((encoded:gsub("%%(%x%x)", function(hex)
    return string.char(tonumber(hex, 16))
  end)))
end

describe("the HTML report in Chromium", function()
  it("pages and searches 100,000 findings, and shows markup as text", function()
    local w <close> = world.new()
    local lines = {}
    for i = 1, 99999 do
      lines[i] = world.line("sku#" .. i)
    end
    w:write("many.jsonl", table.concat(lines, "\n"))
    w:write("odd.jsonl", world.line("x", { id = MARKUP }) .. "\n" .. world.line("plain"))
    local tenants = 'return { { name = "acme", file = "many.jsonl" }, { name = %q, file = "odd.jsonl" } }'
    w:write("tenants.lua", tenants:format(MARKUP))
    local page = w:expect(3, "audit", "rules.lua", "--tenants", "tenants.lua", "--format", "html").out
    local seen = read_in_chromium(w, page)

    assert.equal("1 document needs a decision.", seen.verdict)
    assert.same({ "1 to 100 of 100,000", 100 }, { seen.start.shown, seen.start.rows })
    assert.equal("101 to 200 of 100,000", seen.next.shown)
    assert.same({ 1, "o-1|sku^2399999", "o-1|sku#99999" }, { seen.one.rows, seen.one.first[3], seen.one.first[4] })
    assert.same({ "None", 0 }, { seen.none.shown, seen.none.rows })
    assert.same({ "1 to 1 of 1", MARKUP }, { seen.unmatched.shown, seen.unmatched.first[3] })
    assert.same({ "OrderLine", "acme", MARKUP }, seen.names)
    assert.same({ "ok,rewrite,unmatched", "rewrite", "ok,unmatched" }, seen.bars)
    assert.same({ "cosmid audit", 0, 0 }, { seen.title, seen.images, seen.loads })
  end)
end)

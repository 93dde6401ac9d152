-- Puts documents through the classifier in the spec's own process, for large tables of cases.
local classify = require("cosmid.plan.classify")
local json = require("cosmid.native.json")
local model = require("cosmid.rules.model")
local reader = require("cosmid.native.reader")
local reasons = require("cosmid.reasons")

local judge = {}

local function is_passed(classifier, text)
  local page <close> = reader.page('{"Documents":[' .. text .. "]}", classifier.claims.sieve)
  return page:next() == nil
end

-- Takes what a rule file returns. Gives a function from a document's text to its finding, with `status`, and with
-- `id` and `text` as they would be after apply.
function judge.new(rules, facts, options)
  local compiled = model.compile(rules, "rules.lua", options)
  local classifier = classify.new(compiled, compiled.entities, facts)
  return function(text)
    local doc = assert(json.parse(text))
    local _, finding = classifier:classify(doc)
    assert(not (finding and is_passed(classifier, text)), "the sieve passes over a finding: " .. text)
    finding = finding or { reason = "ok" }
    finding.status = reasons.by_code[finding.reason].status
    finding.id, finding.text = finding.new_id or json.get(doc, "id"), finding.new_body or text
    if finding.new_id then
      finding.text = judge.with_id(finding.text, finding.new_id)
    end
    return finding
  end
end

-- The same for one entity, named Item, of an app that connects in Direct mode.
function judge.item(from, to, entity, facts)
  entity.container = "Items"
  return judge.new({ from = from, to = to, connection_mode = "direct", entities = { Item = entity } }, facts)
end

function judge.with_id(text, id)
  return json.splice(json.parse(text), { "id", json.quote(id) })
end

return judge

-- Shows each document of an export that the rules would rewrite, as it would be.
--   cosmid run scripts/preview.lua RULES EXPORT
local cosmid = require("cosmid")

local rule_file, path = ...
assert(path, "usage: preview.lua RULES EXPORT")

local rules = cosmid.rules(rule_file)
for doc in cosmid.export(path) do
  local finding = rules:classify(doc)
  if finding.status == "rewrite" then
    print(cosmid.pretty(finding.id) .. " becomes " .. cosmid.pretty(finding.document))
  end
end

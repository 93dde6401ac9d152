local examples = require("cosmid.authoring.examples")
local failure = require("cosmid.failure")
local json = require("cosmid.native.json")
local model = require("cosmid.rules.model")
local text = require("cosmid.text")

---@param status? string
---@param new_id? string
---@return string
local function describe(status, new_id)
  return (status or "any status") .. (new_id and ", new id " .. json.quote(new_id) or "")
end

---@param label string
---@param example table
---@param outcome cosmid.ExampleOutcome
local function show(label, example, outcome)
  local lines = {
    (outcome.has_passed and "pass  " or "FAIL  ") .. label .. (outcome.id and "  " .. outcome.id or ""),
    "      expected  " .. describe(example.status, example.new_id),
    "      actual    " .. (outcome.status and describe(outcome.status, outcome.new_id) or "an error"),
    not outcome.has_passed and outcome.why and "      " .. outcome.why or nil,
  }
  for _, line in ipairs(lines) do
    print(text.printable(line))
  end
end

---@param options cosmid.Options
---@return integer
return function(options)
  local rules = model.load(options.rules, { params = options.params })
  local total, failed, untested = 0, 0, {}
  for _, entity in ipairs(rules.entities) do
    untested[#untested + 1] = not entity.examples[1] and entity.to and entity.name or nil
    for i, example in ipairs(entity.examples) do
      local outcome = examples.run(rules, entity, example)
      show(("%s: %s"):format(entity.name, example.name or ("example " .. i)), example, outcome)
      total, failed = total + 1, failed + (outcome.has_passed and 0 or 1)
    end
  end
  if total == 0 then
    failure.raise(
      "%s has no examples, so nothing was tested. Give an entity examples = { { document = {...}, status = ... } }",
      options.rules
    )
  end
  print(("%s: %d passed, %d failed"):format(text.count(total, "example"), total - failed, failed))
  if untested[1] then
    print(text.printable("No examples for: " .. table.concat(untested, ", ")))
  end
  return failed == 0 and 0 or 1
end

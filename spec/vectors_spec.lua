-- Every id and document in the fixture was written by real EF Core 8, 9, 10 or 11.
local cjson = require("cjson")
local document = require("cosmid.document")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local judge = require("spec.support.judge")
local model = require("cosmid.rules.model")
local world = require("spec.support.world")

local VERSIONS = { "ef8", "ef9", "ef10", "ef11", "ef11+switch" }

local vectors = {}
for line in io.lines("spec/fixtures/ef-id-vectors.jsonl") do
  vectors[#vectors + 1] = cjson.decode(line)
end

local function present(value)
  return value ~= cjson.null and value or nil
end

local function scalar(value)
  return type(value) == "number" and math.tointeger(value) or value
end

local function id_of(vector, version)
  return present(vector.ids[version:gsub("%+", "_")])
end

local function entity_of(vector, version)
  return vector["entity_" .. version:match("^ef%d+")] or vector.entity
end

local function document_of(vector, version)
  local text = vector["document_" .. version:match("^ef%d+")] or vector.document
  return version == "ef11+switch" and judge.with_id(text, id_of(vector, version)) or text
end

local function parts_of(named, typed)
  local key, partition_key = {}, {}
  for i, part in ipairs(named.key) do
    key[i] = { type = typed and typed.key[i].provider_type, table.unpack(part.json_path) }
  end
  for i, name in ipairs(named.partition_key) do
    partition_key[i] = name
  end
  return key, partition_key
end

-- The rules that a user would write from the two model dumps. The key's types are those of `typed`, if any.
local function rules_for(vector, from, to, typed)
  local old, new = entity_of(vector, from), entity_of(vector, to)
  local rule = { container = "Items", discriminator = false, shadow_id = new.id_source == "generated" }
  rule.key, rule.partition_key = parts_of(old, typed)
  local discriminator = present(new.discriminator)
  if discriminator then
    local field = { from = old.discriminator.json_name, to = discriminator.json_name }
    rule.discriminator = { field = field, value = scalar(discriminator.value), name = discriminator.clr_text }
    rule.discriminator_in_id = discriminator.in_id ~= "none" and discriminator.in_id or nil
    rule.root = discriminator.in_id == "root" and scalar(discriminator.root_value) or nil
  end
  return { from = from, to = to, connection_mode = "direct", entities = { [new.name] = rule } }
end

-- Calls `check` for each vector to which both versions gave an id, and names the vector if it fails.
local function each(from, to, check)
  local count = 0
  for _, vector in ipairs(vectors) do
    if id_of(vector, from) and id_of(vector, to) and vector.entity.id_source ~= "custom" then
      local ok, problem = pcall(check, vector)
      if not ok then
        error(("%s, %s: %s"):format(vector.case, document_of(vector, from), tostring(problem)), 0)
      end
      count = count + 1
    end
  end
  assert.is_true(count > 600)
end

local function same(expected, actual)
  if expected ~= actual then
    error(("expected %s, got %s"):format(expected, actual), 2)
  end
end

local function is_right(finding)
  return finding.status == "ok" or finding.status == "kept" or finding.reason == "stranded"
end

local FRACTIONS_AND_DATES = "Double Single Decimal DateOnly TimeOnly DateTimeOffset"

local function depends_on_culture(vector, version)
  local doc = json.parse(document_of(vector, version))
  for _, part in ipairs(entity_of(vector, version).key) do
    local is_negative = (json.raw(doc, part.json_path[1]) or ""):find("^%-")
    if is_negative or FRACTIONS_AND_DATES:find("%f[%w]" .. part.provider_type:gsub("%W", "") .. "%f[%W]") then
      return true
    end
  end
  return false
end

-- The id is EF's, it is blocked only if it could not be read, and a second run has nothing to do.
local function check_migration(vector, from, to, finding, classify)
  local expected = id_of(vector, to)
  same(expected, finding.id)
  local misses = vector.find_ids or {} -- the versions whose FindAsync asked for another id than they wrote
  local is_missed = from == "ef8" and to == "ef9" and misses.ef9 ~= nil and not misses.ef10
  same(ids.problem(expected, true) ~= nil or is_missed, finding.status == "blocked")
  same(true, is_right(classify(finding.text)))
  local discriminator = present(entity_of(vector, to).discriminator)
  if discriminator then
    local name = discriminator.json_name
    same(json.raw(json.parse(document_of(vector, to)), name), json.raw(json.parse(finding.text), name))
  end
  if id_of(vector, from) ~= expected then
    same(false, is_right(finding))
  end
end

describe("the ids of real EF", function()
  for _, version in ipairs(VERSIONS) do
    local function rules(vector)
      return rules_for(vector, version, version, entity_of(vector, version))
    end

    it("are accepted for their documents under " .. version .. ", and altered ones are not", function()
      each(version, version, function(vector)
        local classify, text, id = judge.new(rules(vector)), document_of(vector, version), id_of(vector, version)
        same(true, is_right(classify(text)))
        if entity_of(vector, version).id_source == "generated" then
          for _, wrong in ipairs({ id .. "|x", "x|" .. id, id .. "^3F", id .. "^2F" }) do
            same("unmatched", classify(judge.with_id(text, wrong)).status)
          end
        end
      end)
    end)

    it("are built from the document alone under " .. version .. ", unless culture has a part", function()
      each(version, version, function(vector)
        local recipe = model.compile(rules(vector), "rules.lua").entities[1].to.recipe
        local text = document_of(vector, version)
        if entity_of(vector, version).id_source == "generated" then
          text = judge.with_id(text, "")
        end
        local id, problem = recipe:build(json.parse(text))
        if depends_on_culture(vector, version) then
          same("culture", problem)
        else
          same(id_of(vector, version), id)
        end
      end)
    end)
  end

  it("that the app supplied are unmatched", function()
    local count = 0
    for _, vector in ipairs(vectors) do
      if vector.entity.id_source == "custom" then
        same("no_format", judge.new(rules_for(vector, "ef10", "ef11", vector.entity))(vector.document).reason)
        count = count + 1
      end
    end
    assert.equal(2, count)
  end)
end)

describe("a migration", function()
  for _, pair in ipairs({ "ef10 ef11", "ef11 ef10", "ef9 ef10", "ef9 ef11", "ef10 ef9", "ef11 ef11+switch" }) do
    local from, to = pair:match("(%S+) (%S+)")

    it(("from %s to %s gives the real id in every culture"):format(from, to), function()
      each(from, to, function(vector)
        local classify = judge.new(rules_for(vector, from, to, vector.entity))
        check_migration(vector, from, to, classify(document_of(vector, from)), classify)
      end)
    end)

    it(("from %s to %s with no types is right, or needs a decision"):format(from, to), function()
      local undecided = 0
      each(from, to, function(vector)
        local classify = judge.new(rules_for(vector, from, to))
        local finding = classify(document_of(vector, from))
        if finding.status == "unmatched" then
          undecided = undecided + 1
        else
          check_migration(vector, from, to, finding, classify)
        end
      end)
      assert.is_true(undecided < 80)
    end)
  end

  it("reads a lone key from the id where the rule names its property", function()
    local count = 0
    for _, vector in ipairs(vectors) do
      if vector.entity.id_source == "key" and vector.entity_ef8 then
        local rules = rules_for(vector, "ef10", "ef11", vector.entity)
        local _, rule = next(rules.entities)
        rule.key, rule.partition_key = parts_of(vector.entity_ef8, vector.entity)
        same(true, is_right(judge.new(rules)(vector.document)))
        count = count + 1
      end
    end
    assert.is_true(count > 50)
  end)
end)

describe("a migration from EF 8", function()
  local function has_bytes(vector)
    local key = vector.entity_ef8.key
    return key[#key].provider_type == "Byte[]"
  end

  local function moves_partition_path(vector)
    return vector.entity.partition_key[1] == "id" and vector.entity_ef8.partition_key[1] ~= "id"
  end

  for _, to in ipairs({ "ef9", "ef10", "ef11", "ef11+switch" }) do
    it(("to %s gives the real id and discriminator, and keeps every other value"):format(to), function()
      each("ef8", to, function(vector)
        local classify = judge.new(rules_for(vector, "ef8", to, vector.entity_ef8))
        local finding = classify(vector.document_ef8)
        if has_bytes(vector) then
          return same("stored_differently", finding.reason)
        elseif moves_partition_path(vector) then
          return same("partition_path", finding.reason)
        end
        check_migration(vector, "ef8", to, finding, classify)
        local before, after = json.parse(vector.document_ef8), json.parse(finding.text)
        same(json.count(before), json.count(after))
        for i = 1, json.count(before) do
          same(true, json.name(before, i) == "id" or json.raw(before, i) == json.raw(after, i))
        end
        same(true, is_right(classify(document_of(vector, to))))
      end)
    end)
  end

  for name, typed in pairs({ ["the types of EF 10"] = "entity", ["no types"] = "none" }) do
    it("with " .. name .. " is right, or needs a decision", function()
      each("ef8", "ef11", function(vector)
        local classify = judge.new(rules_for(vector, "ef8", "ef11", vector[typed]))
        local finding = classify(vector.document_ef8)
        local is_undecided = finding.status == "unmatched" or finding.reason == "stored_differently"
        if has_bytes(vector) or moves_partition_path(vector) then
          same(true, is_undecided or finding.reason == "partition_path")
        elseif typed == "entity" or not is_undecided then
          check_migration(vector, "ef8", "ef11", finding, classify)
        end
      end)
    end)
  end

  it("converts byte[] keys with a transform", function()
    local base64, count = require("spec.simulator.base64"), 0
    for _, vector in ipairs(vectors) do
      if vector.entity_ef8 and has_bytes(vector) then
        local rules = rules_for(vector, "ef8", "ef11", vector.entity_ef8)
        rules.entities.Item.transform = function(doc)
          if type(doc.K) ~= "string" then
            doc.K = base64.encode(string.char(table.unpack(document.to_table(doc.K))))
          end
        end
        local classify = judge.new(rules)
        check_migration(vector, "ef8", "ef11", classify(vector.document_ef8), classify)
        count = count + 1
      end
    end
    assert.is_true(count > 10)
  end)
end)

describe("cosmid audit", function()
  local function source_of(value)
    if type(value) ~= "table" then
      return ("%q"):format(value)
    end
    local fields = {}
    for key, item in pairs(value) do
      fields[#fields + 1] = ("[%q] = %s"):format(key, source_of(item))
    end
    return "{" .. table.concat(world.sorted(fields), ", ") .. "}"
  end

  it("lists exactly the documents that EF 11 changes, given a rule file and an export for each model", function()
    local w <close> = world.new()
    local by_rules = {}
    each("ef10", "ef11", function(vector)
      local source = "return " .. source_of(rules_for(vector, "ef10", "ef11", vector.entity))
      local group = by_rules[source] or { documents = {}, moves = {} }
      by_rules[source] = group
      table.insert(group.documents, vector.document)
      local old, new = present(vector.entity.discriminator), entity_of(vector, "ef11").discriminator
      if vector.ids.ef10 ~= vector.ids.ef11 or (old and old.json_name ~= new.json_name) then
        table.insert(group.moves, vector.ids.ef10 .. " -> " .. vector.ids.ef11)
      end
    end)
    for source, group in pairs(by_rules) do
      w:write("rules.lua", source)
      w:write("in.jsonl", table.concat(group.documents, "\n"))
      local result, moves = w:run("audit", "rules.lua", "--file", "in.jsonl", "--format", "jsonl"), {}
      assert.are_not.equal(1, result.code, result.err)
      for line in result.out:gmatch("[^\n]+") do
        local finding = cjson.decode(line)
        assert.is_nil(finding.status:find("^un"), line)
        moves[#moves + 1] = present(finding.new_id) and finding.id .. " -> " .. finding.new_id
      end
      assert.same(world.sorted(group.moves), world.sorted(moves))
    end
  end)
end)

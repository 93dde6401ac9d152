local world = require("spec.support.world")

local function audit(w, code, rules, ...)
  w:write("rules.lua", rules)
  w:write("in.jsonl", world.line("a#"))
  return w:expect(code, "audit", "rules.lua", "--file", "in.jsonl", ...)
end

local function refuses(rules, message)
  local w <close> = world.new()
  local result = audit(w, 1, rules)
  assert.matches("^cosmid: rules%.lua[^\n]*\n$", result.err)
  assert.matches(message, result.err, 1, true)
  assert.equal("", result.out)
end

describe("a mistake in an entity names the file, the entity and the field:", function()
  for _, case in ipairs({
    { "partiton_key = {}", 'unknown field "partiton_key"; did you mean "partition_key"?' },
    { "PartitionKey = {}", 'unknown field "PartitionKey"; did you mean "partition_key"?' },
    { "zebra = 1", 'unknown field "zebra"; expected one of: app, container,' },
    { '"Sku"', "a value has no name" },
    { "[true] = 1", 'unknown field "true"' },
    { 'policy = "rewite"', 'policy: unknown value "rewite"; did you mean "rewrite"?' },
    { "policy = 1", 'policy: unknown value "1"; expected one of: rewrite, switch, ignore' },
    { "container = nil", 'the field "container" is missing' },
    { 'container = ""', "container: it is empty" },
    { 'container = "\\xFF"', "container: it is not valid UTF-8" },
    { "key = {}", 'the field "key" is missing or empty' },
    { 'key = "Sku"', "key: expected a list in braces, found string" },
    { 'key = { TenantId, "Sku" }', "key[1]: expected a string or table or function, found nothing" },
    { 'key = { "Day", type = "DateOnly" }', 'key: expected a list, but it has the field "type"' },
    { 'key = { { "Day", type = "DateOnli" } }', 'key[1]: type: unknown value "DateOnli"; did you mean "DateOnly"?' },
    { 'key = { { "Day", typ = "DateOnly" } }', 'key[1]: unknown field "typ"; did you mean "type"?' },
    { 'key = { { type = "Int32" } }', "key[1]: expected a string or function, found nothing" },
    { 'key = { { "A", 1 } }', "key[1]: 2: expected a string, found number" },
    { 'key = { { "a", "b", "c", "d", "e", "f", "g", "h", "i" } }', "key[1]: a path has at most 8 names" },
    { 'partition_key = { "/TenantId" }', "partition_key[1]: give a property's name, not a path" },
    { 'partition_key = { "A", "B", "C", "D" }', "partition_key: it has 4 items, and the most is 3" },
    { 'discriminator = "Line"', 'discriminator: expected { field = "...", value = "..." } or false, found string' },
    { 'discriminator = { valeu = "L" }', 'discriminator: unknown field "valeu"; did you mean "value"?' },
    { "discriminator = { value = 1.5 }", "discriminator: value: expected a string or an integer" },
    { 'discriminator_in_id = "root"', 'discriminator_in_id = "root" and root' },
    { 'discriminator_in_id = "type", discriminator = false', "discriminator_in_id needs a discriminator" },
    { 'shadow_id = "yes"', "shadow_id: expected a boolean, found string" },
    { 'transform = "upper"', "transform: expected a function, found string" },
    { 'policy = "ignore", transform = print', 'policy "ignore" leaves documents alone' },
    { 'examples = { { document = {}, status = "okay" } }', 'examples[1]: status: unknown value "okay"; did you' },
  }) do
    it(case[1], function()
      refuses(world.rules_with(case[1]), "rules.lua: entity OrderLine: " .. case[2])
    end)
  end
end)

describe("a mistake in a rule file", function()
  for _, case in ipairs({
    { "", "a rule file must return a table" },
    { "return {}", 'the field "entities" is missing' },
    { "return { entities = {} }", "entities: it is empty" },
    { "return { entites = {} }", 'unknown field "entites"; did you mean "entities"?' },
    { "return { entities = { {} } }", "entities: give each entity by name" },
    { "return { entities = { A = true } }", "entity A: expected a table, found boolean" },
    { 'return { from = "EF10" }', 'from: unknown value "EF10"; did you mean "ef10"?' },
    { 'return { from = { "ef8", 9 } }', 'from[2]: unknown value "9"' },
    { "return { from = {} }", "from: it is empty" },
    { 'return { connection_mode = "Direct" }', 'connection_mode: unknown value "Direct"; did you mean "direct"?' },
    { "return {\n  a = 1\n  b = 2 }", "rules.lua:3: '}' expected" },
    { "\nerror({})", "rules.lua:2: " },
    { "\xFF\xFEr\0", "UTF-16" },
    { string.dump(function() end), "binary chunk" },
  }) do
    it("says " .. case[2], function()
      refuses(case[1], case[2])
    end)
  end

  it("is refused if one app has both policies", function()
    local entity = '{ container = "Orders", key = { "A" }, policy = %q }'
    local rules = ("return { entities = { A = %s, B = %s } }"):format(entity:format("switch"), entity:format("rewrite"))
    refuses(rules, "The switch holds for a whole process")
  end)

  it("is refused if its partition key is not the container's", function()
    local w <close> = world.live({}, { partition_key = { "/Region" } })
    local err = w:expect(1, "audit", "rules.lua", "--database", "shop").err
    assert.matches("OrderLine.*Region", err)
  end)

  it("names an entity that matches nothing, and exits 3 if none matches", function()
    local w <close> = world.new()
    assert.matches("No document matches: Line", audit(w, 3, (world.RULES:gsub("OrderLine", "Line"))).out)
  end)
end)

describe("the sandbox", function()
  for _, name in ipairs({ "io", "os", "debug", "package", "load", "dofile", "getmetatable", "coroutine", "cosmid" }) do
    it("has no " .. name, function()
      refuses(("\nassert(%s, 'absent')"):format(name), "rules.lua:2: absent")
    end)
  end

  it("reads a file with a byte-order mark and CRLF", function()
    local w <close> = world.new()
    audit(w, 2, "\xEF\xBB\xBF" .. world.RULES:gsub("\n", "\r\n"))
  end)

  it("keeps a file's globals and library changes to itself", function()
    local w <close> = world.new()
    w:write("other.lua", "leaked = true; string.format, table.concat = nil, nil")
    audit(w, 2, 'require("other"); assert(not leaked and table.concat and string.format)\n' .. world.RULES)
  end)

  it("prints to standard error, with escapes neutralised", function()
    local w <close> = world.new()
    local result = audit(w, 2, 'print("a\\27[2J", 1)\n' .. world.RULES, "--format", "jsonl")
    assert.equal("cosmid: a\\u001b[2J  1\n", result.err)
    assert.matches("^{[^\n]*}\n$", result.out)
  end)

  it("requires files from beside the rule file, once each, and none from elsewhere", function()
    local w <close> = world.new()
    assert(os.execute(("mkdir -p '%s'"):format(w:path("team/shared"))))
    w:write("in.jsonl", world.line("a#"))
    w:write("team/shared/base.lua", world.RULES)
    w:write("team/main.lua", 'assert(require("shared.base") == require("shared/base")); return require("shared.base")')
    w:expect(2, "audit", "team/main.lua", "--file", "in.jsonl")
    for name, message in pairs({
      ["../rules"] = "require takes the name of a file",
      [w:path("rules")] = "require takes the name of a file",
      rules = "team/rules.lua: No such file",
      ["cosmid.files"] = "No such file",
      main = "requires itself",
    }) do
      w:write("team/main.lua", ("local rules = require(%q)\nreturn rules"):format(name))
      local err = w:expect(1, "audit", "team/main.lua", "--file", "in.jsonl").err
      assert.matches(message, err, 1, true)
      assert.matches("team/main.lua", err, 1, true)
    end
  end)

  it("gives --param as strings, over the tenant's own", function()
    local w <close> = world.new()
    w:write("in.jsonl", world.line("a#"))
    w:write("tenants.lua", 'return { { name = "t", file = "in.jsonl", params = { a = 1, b = { 2 } } } }')
    w:write("rules.lua", 'assert(params.a == "x=1" and params.b[1] == 2 and params.c == nil)\n' .. world.RULES)
    w:expect(2, "audit", "rules.lua", "--tenants", "tenants.lua", "--param", "a=x=1")
    assert.matches("NAME=VALUE", audit(w, 1, world.RULES, "--param", "a").err)
  end)
end)

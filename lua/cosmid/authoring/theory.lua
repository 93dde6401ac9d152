-- The C# that `pin` prints: theory.cs, with a theory for each entity.
local failure = require("cosmid.failure")
local formats = require("cosmid.ef.formats")
local pins = require("cosmid.authoring.pins")
local template = require("cosmid.authoring.theory_cs")

local theory = {}

---A C# literal in ASCII, since C# also ends a line at U+0085, U+2028 and U+2029.
---@param value? string
---@return string
function theory.quote(value)
  if not value then
    return "null"
  end
  local pieces = {}
  for _, code in utf8.codes(value) do
    if code >= 0x20 and code < 0x7F then
      pieces[#pieces + 1] = string.char(code):gsub('["\\]', "\\%0")
    else
      pieces[#pieces + 1] = (code < 0x10000 and "\\u%04X" or "\\U%08X"):format(code)
    end
  end
  return '"' .. table.concat(pieces) .. '"'
end

---@param values string[]
---@return string
local function quote_all(values)
  local quoted = {}
  for i, value in ipairs(values) do
    quoted[i] = theory.quote(value)
  end
  return table.concat(quoted, ", ")
end

---@param name string
---@param taken table<string, boolean>
---@return string
local function identifier(name, taken)
  name = name:gsub("[^%w_]+", "_"):gsub("^%d", "_%0")
  while taken[name] do
    name = name .. "_"
  end
  taken[name] = true
  return name
end

---@param entity cosmid.Entity
---@param method string
---@return string
local function theory_of(entity, method)
  local parts, parameters, taken = pins.parts(entity), {}, {}
  local lines = { "", ("    // As %s writes them."):format(entity.to.format.name), "    [Theory]" }
  for _, pin in ipairs(pins.of(entity, parts)) do
    table.insert(pin.values, pin.id)
    lines[#lines + 1] = ("    [InlineData(%s)]"):format(quote_all(pin.values))
  end
  local name = tostring(entity.discriminator and entity.discriminator.value or entity.name)
  local arguments =
    { ("%s, %s, %s"):format(theory.quote(entity.container), theory.quote(entity.to.field), theory.quote(name)) }
  for i, part in ipairs(parts) do
    local parameter = identifier("key" .. part.name:gsub("^%l", string.upper), taken) -- the prefix avoids keywords
    parameters[i] = "string " .. parameter
    arguments[i + 1] = ("(new[] { %s }, %s)"):format(quote_all(part.path), parameter)
  end
  table.insert(parameters, "string expectedId")
  lines[#lines + 1] = ("    public void %s(%s)"):format(method, table.concat(parameters, ", "))
  lines[#lines + 1] = "        => Assert.Equal(expectedId, GeneratedId("
  lines[#lines + 1] = "            " .. table.concat(arguments, ",\n            ") .. "));\n"
  return table.concat(lines, "\n")
end

---@param model cosmid.Model
---@return string
function theory.of(model)
  local blocks, taken, app, is_pinned = {}, {}, nil, false
  for _, entity in ipairs(model.entities) do
    local obstacle = pins.obstacle(entity)
    if obstacle then
      blocks[#blocks + 1] = ("\n    // %s is not pinned: %s.\n"):format(theory.quote(entity.name), obstacle)
    elseif entity.to.format.major < 8 then
      failure.raise('%s: the test needs EF Core 8 or later, and `to` is "%s"', model.path, entity.to.format.name)
    else
      if entity.app ~= (app or "") then
        local label = entity.app == "" and "the default app" or "the app " .. theory.quote(entity.app)
        blocks[#blocks + 1] = ("\n    // From here on: %s. Each app's tests need a project of their own.\n"):format(
          label
        )
      end
      blocks[#blocks + 1] = theory_of(entity, identifier(entity.name .. "_id_is_unchanged", taken))
      app, is_pinned = entity.app, true
    end
  end
  if not is_pinned then
    local first = model.entities[1]
    failure.raise("%s has no entity whose id can be pinned; for %s, %s", model.path, first.name, pins.obstacle(first))
  end
  local rules = utf8.len(model.path) and theory.quote(model.path) or "a rule file"
  return (template:gsub("@(%u+)@", { RULES = rules, SWITCH = formats.SWITCH, THEORIES = table.concat(blocks) }))
end

return theory

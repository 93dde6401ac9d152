local formats = require("cosmid.ef.formats")
local reasons = require("cosmid.reasons")

local function read(name)
  local file <close> = assert(io.open("lua/types/" .. name .. ".lua"))
  return file:read("a")
end

local function function_names(module)
  local names = {}
  for name, value in pairs(module) do
    names[name] = type(value) == "function" or nil
  end
  return names
end

describe("the type stubs", function()
  for module in pairs(package.preload) do
    local name = module:match("^cosmid%.native%.(.*)")
    if name then
      it("have the functions of " .. module, function()
        assert.same(function_names(require(module)), function_names(assert(load(read("native/" .. name)))()))
      end)
    end
  end

  it("offer rule authors every format, key type and status", function()
    local stub = read("rules")
    for _, names in ipairs({ formats.NAMES, formats.TYPES, reasons.STATUSES }) do
      for _, name in ipairs(names) do
        assert.matches('"' .. name .. '"', stub, 1, true)
      end
    end
  end)
end)

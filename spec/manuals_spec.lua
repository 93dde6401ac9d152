local cli = require("cosmid.cli")
local files = require("cosmid.files")
local world = require("spec.support.world")

local function generated(name)
  local w = world.new()
  w:expect(0, "run", world.root .. "/cmake/manuals.lua", name)
  return w
end

describe("what is generated from the command definitions", function()
  it("is what docs/commands.md holds", function()
    local w <close> = generated("commands.md")
    local advice = "docs/commands.md is out of date. Run: cmake --build build --target docs"
    assert(w:read("commands.md") == files.read("docs/commands.md"), advice)
  end)

  it("has every command and option in the man page", function()
    local w <close> = generated("cosmid.1")
    local page = w:read("cosmid.1"):gsub("\\%-", "-")
    for _, definition in ipairs(cli.COMMANDS) do
      local section = page:match('%.SS "\\&cosmid ' .. definition[1] .. '[ "].-\n%.S[SH]')
      for option in w:expect(0, definition[1], "--help").out:gmatch("\n   (%-%-[%w-]+)") do
        assert.matches(option, section, 1, true)
      end
    end
  end)

  it("completes commands, options and choices in bash", function()
    local w <close> = generated("cosmid.bash")
    local script = '. ./cosmid.bash; COMP_WORDS=(cosmid "$@"); COMP_CWORD=$#; _cosmid; echo "${COMPREPLY[*]}"'
    local function complete(...)
      return w:expect(0, { program = "bash", "--norc", "-c", script, "bash", ... }).out
    end
    assert.equal("verify\n", complete("ver"))
    assert.equal("--shard\n", complete("apply", "--sh"))
    assert.equal("json jsonl\n", complete("audit", "--format", "j"))
  end)
end)

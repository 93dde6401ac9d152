local system = require("cosmid.native.system")
local uv = require("luv")
local world = require("spec.support.world")

describe("the repl with piped input", function()
  local function repl(code, input)
    local w <close> = world.new()
    local result = w:expect(code, { "repl", stdin = input })
    assert.is_nil(w:read(".cosmid_history"))
    return result
  end

  it("prints the values of expressions, and no prompt", function()
    local input =
      '\xEF\xBB\xBF1 + 1\r\n\ncosmid.id("ef10", "a", "b/c"), nil\nx = 2\nx * 0.1\n-- a comment\nreturn false'
    assert.equal("2\na|b^2Fc\tnil\n0.2\nfalse\n", repl(0, input).out)
  end)

  it("takes entries of several lines, and keeps their locals", function()
    local input = "local function double(n)\n  return 2 * n\nend\nlocal n = double(\n4)\nn +\n1\n[[a\nb]]\n"
    assert.equal("9\na\nb\n", repl(0, input).out)
  end)

  it("prints documents readably, and lets no escape reach the terminal", function()
    local input = [[doc = cosmid.parse('{"a":4.50,"b":[],"c":"\\u001b[2J"}')]] .. "\ndoc\ndoc.c\nprint(doc.c, { 1 })\n"
    assert.equal('{"a": 4.50, "b": [], "c": "\\u001b[2J"}\n\\u001b[2J\n\\u001b[2J\t[1]\n', repl(0, input).out)
  end)

  it("goes on after an error, and exits 1", function()
    local result = repl(1, 'error("no")\nx y\n"next"\nif true then\n')
    assert.equal("next\n", result.out)
    assert.matches(
      "^cosmid: input:1: no\ncosmid: input:1: syntax error[^\n]*\ncosmid: input:1: 'end' expected",
      result.err
    )
  end)

  it("shows a database and a container without their credentials", function()
    local w <close> = world.live()
    local out = w:expect(0, { "repl", stdin = 'db = cosmid.database("shop")\n{ db, db:container("Orders") }\n' }).out
    assert.equal("[database shop, container Orders]\n", out)
  end)
end)

describe("the repl on a terminal", function()
  -- `script` supplies the terminal. Each line is typed once its prompt shows, when the editor has taken the terminal.
  local function type_lines(w, lines)
    local keyboard, screen, shown, is_running = uv.new_pipe(), uv.new_pipe(), "", true
    local options = {
      args = { "-qec", '"$COSMID" repl', "/dev/null" },
      env = { "HOME=" .. w.folder, "TERM=vt100", "COSMID=" .. world.executable, "PATH=" .. os.getenv("PATH") },
      stdio = { keyboard, screen },
    }
    local process = assert(uv.spawn("script", options, function()
      is_running = false
    end))
    screen:read_start(function(_, chunk)
      shown = shown .. (chunk or "")
    end)
    local function wait_for(condition)
      world.wait_until(function()
        uv.run("nowait")
        return condition()
      end)
    end
    for i, line in ipairs(table.move({ "\4" }, 1, 1, #lines + 1, lines)) do
      wait_for(function()
        return select(2, shown:gsub("\n>>? ", "")) >= i
      end)
      keyboard:write(line)
    end
    wait_for(function()
      return not is_running
    end)
    for _, handle in ipairs({ process, keyboard, screen }) do
      handle:close()
    end
    uv.run("nowait")
    return shown
  end

  it("edits lines, and recalls them in a later run", function()
    local w <close> = world.new()
    assert.matches("\n42\r", type_lines(w, { "* 7\0016 \r" }))
    assert.matches("\n42\r", type_lines(w, { "\27[A\r" }))
    assert.is_true(system.stat(w:path(".cosmid_history")).is_private)
  end)

  it("keeps characters beyond ASCII, in any locale and from the history too", function()
    local w <close> = world.new()
    assert.matches("\n5\r", type_lines(w, { '#"é日"\r' }))
    assert.matches("\n5\r.*\n2\r", type_lines(w, { "\27[A\r", '#"é"\r' }))
  end)

  it("stores no entry that holds a key", function()
    local w <close> = world.new()
    local key = ("Ab+/"):rep(11)
    type_lines(w, { "a = 1\r", 'b = "AccountKey=" ..\r', '"short"\r', ("c = %q\r"):format(key), "d = 2\r" })
    assert.equal("a = 1\nd = 2\n", w:read(".cosmid_history"))
  end)

  it("does not write to a history that others can read", function()
    local w <close> = world.new()
    assert(uv.fs_chmod(w:path(w:write(".cosmid_history", "")), tonumber("644", 8)))
    assert.matches("history is not saved", type_lines(w, { "a = 1\r" }))
    assert.equal("", w:read(".cosmid_history"))
  end)
end)

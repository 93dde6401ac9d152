local system = require("cosmid.native.system")

-- A fresh module with a clock that the spec sets, and its own standard error.
local function meter(is_terminal, term)
  local self, written = { now = 100 }, {}
  local fake_system = setmetatable({
    now = function()
      return self.now
    end,
    is_terminal = function()
      return is_terminal
    end,
  }, { __index = system })
  local stderr = {
    write = function(_, ...)
      written[#written + 1] = table.concat({ ... })
    end,
  }
  local env = setmetatable({
    io = { stderr = stderr },
    os = {
      getenv = function(name)
        return name == "TERM" and (term or "xterm") or nil
      end,
    },
    require = function(name)
      return name == "cosmid.native.system" and fake_system or require(name)
    end,
  }, { __index = _G })
  self.progress = assert(loadfile("lua/cosmid/progress.lua", "t", env))()
  function self.output()
    local text = table.concat(written)
    written = {}
    return text
  end
  function self.after(seconds)
    self.now = self.now + seconds
    self.progress.tick()
    return self.output()
  end
  return self, self.progress
end

local function drawn(line)
  return "\r\27[K\27[?7l" .. line .. "\27[?7h"
end

describe("progress on a terminal", function()
  it("shows documents, rate, RU/s, throttling and the time left", function()
    local m, progress = meter(true)
    progress.start("moving")
    progress.expect(40000)
    progress.advance(10000)
    for i = 1, 50 do
      progress.note_request(1000, i == 1)
    end
    assert.equal(drawn("[###.........] 10,000 docs, 1,000/s, 5,000 RU/s, 2% throttled, 30 s left"), m.after(10))
  end)

  it("draws five times a second at most, and nothing for quick work", function()
    local m, progress = meter(true)
    progress.start("reading")
    assert.equal("", m.after(0.125))
    assert.equal(drawn("reading 0 docs, 0/s"), m.after(0.125))
    assert.equal("", m.after(0.125))
  end)

  it("stays within its bar when there is more work than was expected", function()
    local m, progress = meter(true)
    progress.start("reading")
    progress.expect(10)
    progress.advance(25)
    assert.equal(drawn("[############] 25 docs, 25/s"), m.after(1))
  end)

  it("clears the bar for a message, and when it stops", function()
    local m, progress = meter(true)
    progress.start("reading")
    m.after(1)
    progress.say("tenant \27[2J failed")
    assert.equal("\r\27[Kcosmid: tenant \\u001b[2J failed\n", m.output())
    m.after(1)
    progress.stop()
    assert.equal("\r\27[K", m.output())
    assert.equal("", m.after(60))
  end)
end)

describe("progress in a log", function()
  for name, arguments in pairs({ ["a file"] = { false }, ["a dumb terminal"] = { true, "dumb" } }) do
    it("is a plain line every ten seconds in " .. name, function()
      local m, progress = meter(table.unpack(arguments))
      progress.start("reading")
      progress.expect(1000)
      progress.advance(500, 10)
      assert.equal("", m.after(9))
      assert.equal("cosmid: reading: 500 docs, 50/s, 16 min left\n", m.after(1))
      assert.equal("", m.after(9))
      progress.stop()
      assert.equal("", m.output())
    end)
  end
end)

-- A strict simulator of the Cosmos DB gateway; see docs/simulator.md.
-- usage: lua5.4 spec/simulator/main.lua
-- It prints its endpoint, and serves until its standard input closes.
package.path = (arg[0]:match("^(.*)/") or ".") .. "/../../?.lua;" .. package.path

local uv = require("luv")
local control = require("spec.simulator.control")
local settings = require("spec.simulator.settings")

local function exit_when_input_closes()
  local kind = uv.guess_handle(0)
  if kind == "file" then
    io.stderr:write("simulator: standard input must be a pipe or a terminal\n")
    os.exit(1)
  end
  local input = kind == "tty" and uv.new_tty(0, true) or uv.new_pipe()
  if kind ~= "tty" then
    input:open(0)
  end
  input:read_start(function(_, data)
    if not data then
      os.exit(0)
    end
  end)
end

math.randomseed(settings.seed)
exit_when_input_closes()
-- Tests kill clients in mid-reply, and the signal would end the simulator too.
uv.new_signal():start("sigpipe", function() end)
print(control.open_region())
io.stdout:flush()
uv.run()

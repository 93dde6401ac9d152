-- What the specs share: a scratch folder, the cosmid executable, and the sample entity that most of them use.
local cjson = require("cjson")
local gateway = require("spec.support.gateway")
local uv = require("luv")

local world = {}

world.executable = uv.exepath()
world.root = uv.cwd()

world.RULES = [[
return {
  from = "ef10",
  to = "ef11",
  connection_mode = "direct",
  entities = {
    OrderLine = {
      container = "Orders",
      key = { "TenantId", "OrderId", "Sku" },
      partition_key = { "TenantId" },
      policy = "rewrite",
    },
  },
}
]]

-- The sample rules with more fields in the entity, such as 'policy = "switch"'.
function world.rules_with(fields)
  return (world.RULES:gsub('policy = "rewrite",', (fields:gsub("%%", "%%%%"))))
end

function world.quote(text)
  return (cjson.encode(text):gsub("\\/", "/"))
end

local SEQUENCES = { ["|"] = "^|", ["/"] = "^2F", ["\\"] = "^5C", ["?"] = "^3F", ["#"] = "^23" }

-- An OrderLine as EF 10 writes it. Options: tenant, order, id, and `extra`, the JSON text of more members.
function world.line(sku, options)
  options = options or {}
  local order = options.order or "o-1"
  local id = options.id or order .. "|" .. sku:gsub("[|/\\?#]", SEQUENCES)
  return ('{"id":%s,"TenantId":%s,"$type":"OrderLine","OrderId":%s,"Sku":%s%s}'):format(
    world.quote(id),
    world.quote(options.tenant or "t1"),
    world.quote(order),
    world.quote(sku),
    options.extra and "," .. options.extra or ""
  )
end

-- For code that runs in the spec's own process: the name of a variable that now holds this connection string.
function world.variable_with(connection_string)
  assert(uv.os_setenv("COSMID_SPEC_ACCOUNT", connection_string))
  return "COSMID_SPEC_ACCOUNT"
end

local World = {}
World.__index = World

-- Use as `local w <close> = world.new()`.
function world.new()
  local folder = assert(uv.fs_mkdtemp(uv.os_tmpdir() .. "/cosmid-spec-XXXXXX"))
  local self = setmetatable({ folder = folder, env = {} }, World)
  self:write("rules.lua", world.RULES)
  return self
end

-- A world whose COSMOS_CONNECTION_STRING leads to `w.sim`, with these documents in shop/Orders.
function world.live(documents, container_options, simulator_options)
  local self = world.new()
  self.sim = gateway.start(simulator_options or {})
  self.env.COSMOS_CONNECTION_STRING = self.sim.connection_string
  container_options = container_options or {}
  container_options.partition_key = container_options.partition_key or { "/TenantId" }
  self.sim:container("shop", "Orders", container_options)
  if documents and documents[1] then
    self.sim:load("shop", "Orders", documents)
  end
  return self
end

function World:__close()
  if self.sim then
    self.sim:stop()
  end
  os.execute(("rm -rf '%s'"):format(self.folder))
end

function World:path(name)
  return name:sub(1, 1) == "/" and name or self.folder .. "/" .. name
end

function World:write(name, text)
  local file <close> = assert(io.open(self:path(name), "wb"))
  assert(file:write(text))
  return name
end

function World:read(name)
  local file <close> = io.open(self:path(name), "rb")
  return file and file:read("a")
end

-- The sorted texts in shop/Orders, or in another container, without their system properties.
function World:documents(container, database)
  local texts = self.sim:documents(database or "shop", container or "Orders", { bare = true })
  table.sort(texts)
  return texts
end

-- Nothing else is inherited, so no credential or proxy of the caller's can reach a test.
local INHERITED = { "PATH", "TMPDIR", "ASAN_OPTIONS", "UBSAN_OPTIONS" }

local Process = {}
Process.__index = Process

-- Starts cosmid in the scratch folder. `arguments` may also have: env, stdin (text) and program (in place of cosmid).
function World:start(arguments)
  local env, list = { HOME = self.folder }, {}
  for _, name in ipairs(INHERITED) do
    env[name] = os.getenv(name)
  end
  for _, given in ipairs({ self.env, arguments.env or {} }) do
    for name, value in pairs(given) do
      env[name] = value or nil
    end
  end
  for name, value in pairs(env) do
    list[#list + 1] = name .. "=" .. value
  end
  local process = setmetatable({ out = {}, err = {}, open = 3 }, Process)
  local pipes = { uv.new_pipe(), uv.new_pipe(), uv.new_pipe() }
  local function closed()
    process.open = process.open - 1
  end
  local options = { args = { table.unpack(arguments) }, cwd = self.folder, env = list, stdio = pipes }
  process.handle = assert(uv.spawn(arguments.program or world.executable, options, function(code, signal)
    process.code, process.signal = signal == 0 and code or 128 + signal, signal
    process.handle:close(closed)
  end))
  for i, chunks in pairs({ [2] = process.out, [3] = process.err }) do
    pipes[i]:read_start(function(_, chunk)
      chunks[#chunks + 1] = chunk
      return chunk or pipes[i]:close(closed)
    end)
  end
  process.open = process.open + 1
  if arguments.stdin then
    pipes[1]:write(arguments.stdin, function()
      pipes[1]:close(closed)
    end)
  else
    pipes[1]:close(closed)
  end
  return process
end

function Process:is_running()
  uv.run("nowait")
  return self.code == nil
end

function Process:kill(signal)
  if self:is_running() then
    self.handle:kill(signal or "sigkill")
  end
end

-- Returns { code, out, err }.
function Process:wait()
  while self.open > 0 do
    uv.run("once")
  end
  return { code = self.code, out = table.concat(self.out), err = table.concat(self.err) }
end

-- Runs cosmid to its end. Takes a table as `start` does, or just the arguments.
function World:run(first, ...)
  return self:start(type(first) == "table" and first or { first, ... }):wait()
end

-- Runs cosmid, and fails the spec with its output unless it exits with `code`.
function World:expect(code, ...)
  local result = self:run(...)
  if result.code ~= code or result.err:find("stack traceback") then
    error(("expected exit %d, got %d\n%s%s"):format(code, result.code, result.out:sub(1, 4000), result.err), 2)
  end
  return result
end

local function with_format(format, ...)
  local arguments = { ... }
  return table.move({ "--format", format }, 1, 2, #arguments + 1, arguments)
end

-- Like `expect`, and returns the JSON summary.
function World:summary(code, ...)
  return cjson.decode(self:expect(code, with_format("json", ...)).out)
end

-- Like `expect`, and returns the findings in order of id.
function World:findings(code, ...)
  local found = {}
  for line in self:expect(code, with_format("jsonl", ...)).out:gmatch("[^\n]+") do
    found[#found + 1] = cjson.decode(line)
  end
  table.sort(found, function(a, b)
    return tostring(a.id) .. cjson.encode(a.partition_key) < tostring(b.id) .. cjson.encode(b.partition_key)
  end)
  return found
end

-- Plans rules.lua against the simulator's shop, into plan.run.
function World:plan(code)
  return self:summary(code or 0, "plan", "rules.lua", "--database", "shop", "--run", "plan.run")
end

-- Waits for `condition` to hold, for 20 seconds at most.
function world.wait_until(condition)
  for _ = 1, 4000 do
    if condition() then
      return
    end
    uv.sleep(5)
  end
  error("waited in vain", 2)
end

function world.sorted(list)
  table.sort(list)
  return list
end

return world

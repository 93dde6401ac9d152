-- Starts a gateway simulator and controls it, with calls that block. docs/simulator.md describes them.
local cjson = require("cjson")
local uv = require("luv")

local gateway = { null = cjson.null }

local MAIN = debug.getinfo(1, "S").source:match("^@(.-)support/gateway%.lua$") .. "simulator/main.lua"

local function wait_until(done)
  while not done() do
    uv.run("once")
  end
end

-- luv crashes at exit if a handle is left half closed.
local function close(handle)
  local closed = false
  handle:close(function()
    closed = true
  end)
  wait_until(function()
    return closed
  end)
end

local function parse_head(text)
  local head, after = text:match("^(.-\r\n)\r\n()")
  if not head then
    return nil
  end
  local response = { status = tonumber(head:match("^%S+ (%d+)")), headers = {} }
  for name, value in head:gmatch("\n([^:\r]+): ([^\r]*)") do
    response.headers[name:lower()] = value
  end
  return response, after
end

local function exchange(port, text)
  local socket, chunks, size, ended, response, after = uv.new_tcp(), {}, 0, false, nil, nil
  local function receive(_, data)
    chunks[#chunks + 1], size, ended = data, size + #(data or ""), not data
    if not response then
      response, after = parse_head(table.concat(chunks))
    end
  end
  local function complete()
    return response and size >= after - 1 + tonumber(response.headers["content-length"])
  end
  socket:connect("127.0.0.1", port, function(problem)
    ended = problem ~= nil
    if not problem then
      socket:write(text)
      socket:read_start(receive)
    end
  end)
  wait_until(function()
    return ended or complete()
  end)
  close(socket)
  if complete() then
    response.body = table.concat(chunks):sub(after)
    return response
  end
end

-- Sends one request as it is given. Returns { status, headers, body }, or nil if the connection was dropped.
function gateway.request(endpoint, method, target, headers, body)
  local lines = { ("%s %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d"):format(method, target, #(body or "")) }
  for name, value in pairs(headers or {}) do
    lines[#lines + 1] = name .. ": " .. value
  end
  return exchange(tonumber(endpoint:match(":(%d+)")), table.concat(lines, "\r\n") .. "\r\n\r\n" .. (body or ""))
end

local function with_integers(value)
  if type(value) == "table" then
    for key, item in pairs(value) do
      value[key] = with_integers(item)
    end
  end
  return math.type(value) and math.tointeger(value) or value
end

local Simulator = {}
Simulator.__index = Simulator

function Simulator:call(command, arguments)
  local response = gateway.request(self.endpoint, "POST", "/_sim/" .. command, nil, cjson.encode(arguments or {}))
  local result = cjson.decode(assert(response, "the simulator is not running").body)
  if response.status ~= 200 then
    error(("simulator %s: %s"):format(command, result.message), 0)
  end
  if result ~= cjson.null then
    return with_integers(result)
  end
end

function Simulator:call_on(command, database, container, options)
  local arguments = { database = database, container = container }
  for name, value in pairs(options or {}) do
    arguments[name] = value
  end
  return self:call(command, arguments)
end

function Simulator:configure(options)
  local info = self:call("configure", options)
  self.account, self.key, self.read_only_key = info.account, info.key, info.read_only_key
  self.connection_string = info.connection_string
end

function Simulator:now()
  return self:call("info").now
end

function Simulator:database(name, options)
  return self:call_on("database", name, nil, options)
end

function Simulator:default_ttl(database, container, seconds)
  self:call_on("default_ttl", database, container, { seconds = seconds })
end

function Simulator:load(database, container, texts)
  self:call_on("load", database, container, { documents = texts })
end

function Simulator:load_file(database, container, path)
  self:call_on("load", database, container, { path = assert(uv.fs_realpath(path)) })
end

function Simulator:put(database, container, text)
  self:call_on("put", database, container, { document = text })
end

function Simulator:swap(database, container, before, text)
  return self:call_on("swap", database, container, { before = before, document = text })
end

function Simulator:delete(database, container, partition_key, id)
  return self:call_on("delete", database, container, { partition_key = partition_key, id = id })
end

for _, command in ipairs({ "container", "documents", "ranges" }) do
  Simulator[command] = function(self, database, container, options)
    return self:call_on(command, database, container, options)
  end
end

for _, command in ipairs({ "split", "merge" }) do
  Simulator[command] = function(self, database, container, range)
    return self:call_on(command, database, container, { range = range })
  end
end

for command in ("fault clear_faults release settle change_write_region stats reset_stats requests"):gmatch("%S+") do
  Simulator[command] = function(self, arguments)
    return self:call(command, arguments)
  end
end

function Simulator:stop()
  if not self.input:is_closing() then
    close(self.input)
    wait_until(function()
      return self.exited
    end)
    close(self.process)
  end
end
Simulator.__close = Simulator.stop

local function read_line(pipe)
  local text, ended = "", false
  pipe:read_start(function(_, data)
    text, ended = text .. (data or ""), not data
  end)
  wait_until(function()
    return ended or text:find("\n")
  end)
  close(pipe)
  return text:match("^(.-)\n")
end

function gateway.start(options)
  local self, output = setmetatable({ input = uv.new_pipe() }, Simulator), uv.new_pipe()
  local process, pid = uv.spawn("lua5.4", { args = { MAIN }, stdio = { self.input, output, 2 } }, function()
    self.exited = true
  end)
  self.process, self.pid = assert(process, pid), pid
  self.endpoint = read_line(output)
  if not self.endpoint then
    self:stop()
    error("the simulator did not start; it needs lua-luv, lua-cjson, lua-lpeg and lua-luaossl", 0)
  end
  self:configure(options)
  return self
end

return gateway

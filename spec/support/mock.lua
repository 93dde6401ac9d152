-- A small HTTP server on loopback, inside the spec's own process. It answers while the spec waits for cosmid.
local cjson = require("cjson")
local uv = require("luv")

local mock = {}

local Mock = {}
Mock.__index = Mock

local function unescape(text)
  return (text:gsub("%%(%x%x)", function(hex)
    return string.char(tonumber(hex, 16))
  end))
end

local function parse(text)
  local head, body = text:match("^(.-\r\n)\r\n(.*)$")
  if not head then
    return nil
  end
  local request = { headers = {}, fields = {} }
  local query
  request.method, request.path, query = head:match("^(%S+) ([^ ?]*)%??(%S*)")
  for name, value in head:gmatch("\n([^:\r]+): ([^\r]*)") do
    request.headers[name:lower()] = value
  end
  for name, value in (query .. body):gmatch("([^&=]+)=([^&]*)") do
    request.fields[name] = unescape(value)
  end
  return #body >= tonumber(request.headers["content-length"] or 0) and request or nil
end

function Mock:close_handle(handle)
  if not handle:is_closing() then
    handle:close(function()
      self.open = self.open - 1
    end)
  end
end

function Mock:serve(socket)
  local received = ""
  socket:read_start(function(_, chunk)
    if not chunk then
      return self:close_handle(socket)
    end
    received = received .. chunk
    local request = parse(received)
    if request then
      table.insert(self.requests, request)
      local status, body = self.answer(request)
      body = type(body) == "table" and cjson.encode(body) or body
      socket:write(
        ("HTTP/1.1 %d Mock\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s"):format(status, #body, body)
      )
    end
  end)
end

-- `answer` takes { method, path, headers, fields } and returns a status and a body. Hold the result as <close>.
function mock.start(answer)
  local self = setmetatable({ answer = answer, requests = {}, listener = uv.new_tcp(), open = 1 }, Mock)
  assert(self.listener:bind("127.0.0.1", 0))
  self.listener:listen(64, function()
    local socket = uv.new_tcp()
    self.open = self.open + 1
    self.listener:accept(socket)
    self:serve(socket)
  end)
  self.url = "http://127.0.0.1:" .. self.listener:getsockname().port
  return self
end

function Mock:__close()
  self:close_handle(self.listener)
  while self.open > 0 do
    uv.run("once")
  end
end

-- A loopback address where a mock listened a moment ago.
function mock.closed_url()
  local server <close> = mock.start()
  return server.url
end

-- Until the result is closed, `holder[name]` is `value`.
function mock.replace(holder, name, value)
  local original = holder[name]
  holder[name] = value
  return setmetatable({}, {
    __close = function()
      holder[name] = original
    end,
  })
end

return mock

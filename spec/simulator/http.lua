-- A keep-alive HTTP/1.1 server on a loopback port.
local lpeg = require("lpeg")
local uv = require("luv")
local clock = require("spec.simulator.clock")
local reply = require("spec.simulator.reply")

local http = {}

local C, P, R, S = lpeg.C, lpeg.P, lpeg.R, lpeg.S
local request_line = C(R("AZ") ^ 1) * " " * C(R("!~") ^ 1) * " HTTP/1." * S("01") * "\r\n"
local header_line = C((R("!~") - ":") ^ 1) * ":" * P(" ") ^ 0 * C((1 - S("\r\n")) ^ 0) * "\r\n"
local head = request_line * lpeg.Ct(header_line ^ 0) * "\r\n" * lpeg.Cp()

local lower = setmetatable({}, {
  __index = function(cache, name)
    cache[name] = name:lower()
    return cache[name]
  end,
})

local Connection = {}
Connection.__index = Connection

function Connection:close()
  if not self.socket:is_closing() then
    self.socket:close()
    self.timer:close()
    if self.on_close then
      self.on_close()
    end
  end
end

function Connection:send(result)
  if self.socket:is_closing() then
    return
  end
  local body = result.body or ""
  local text = ("HTTP/1.1 %d %s\r\nDate: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n%s\r\n"):format(
    result.status,
    reply.NAMES[result.status] or "Error",
    clock.date(),
    #body,
    result.headers or ""
  )
  if #body > 65536 then
    -- The socket is unlikely to take a page at once, and this way it is not copied.
    return self.socket:write({ text, body })
  end
  text = text .. body
  local sent = self.socket:try_write(text) or 0
  if sent < #text then
    self.socket:write(text:sub(sent + 1))
  end
end

-- Calls back after a delay, unless the client hangs up first.
function Connection:after(milliseconds, callback)
  uv.update_time()
  self.timer:start(milliseconds, 0, callback)
end

function Connection:reject(message)
  self:send(reply.error(400, message))
  self:close()
end

-- Starts a request once its head has arrived, and returns the bytes that follow the head.
function Connection:read_head(data)
  local method, target, fields, after = head:match(data)
  if not method then
    self.unread = data
    return data:find("\r\n\r\n", 1, true) and self:reject("The request is not valid HTTP.")
  end
  local headers = {}
  for i = 1, #fields, 2 do
    headers[lower[fields[i]]] = fields[i + 1]
  end
  local length = math.tointeger(tonumber(headers["content-length"] or "0"))
  if not length or length < 0 or headers["transfer-encoding"] then
    return self:reject("The request needs a Content-Length.")
  end
  if headers.expect then
    self.socket:write("HTTP/1.1 100 Continue\r\n\r\n")
  end
  self.request = { method = method, target = target, headers = headers, endpoint = self.endpoint }
  self.unread, self.missing = nil, length
  return data:sub(after)
end

function Connection:receive(data)
  if not self.request then
    data = self:read_head(self.unread and self.unread .. data or data)
    if not data then
      return
    end
  end
  self.missing = self.missing - #data
  if self.missing < 0 then
    return self:reject("Requests cannot be pipelined.")
  elseif self.missing > 0 or self.chunks then
    self.chunks = self.chunks or {}
    self.chunks[#self.chunks + 1] = data
  end
  if self.missing == 0 then
    local request = self.request
    request.body = self.chunks and table.concat(self.chunks) or data
    self.request, self.chunks = nil, nil
    self.handler(request, self)
  end
end

-- Calls handler(request, connection) for each request, and returns the endpoint.
function http.listen(handler)
  local server = uv.new_tcp()
  assert(server:bind("127.0.0.1", 0))
  local endpoint = ("http://127.0.0.1:%d/"):format(server:getsockname().port)
  assert(server:listen(4096, function()
    local socket = uv.new_tcp()
    server:accept(socket)
    socket:nodelay(true)
    local connection = { socket = socket, timer = uv.new_timer(), handler = handler, endpoint = endpoint }
    setmetatable(connection, Connection)
    socket:read_start(function(_, data)
      if data then
        connection:receive(data)
      else
        connection:close()
      end
    end)
  end))
  return endpoint
end

return http

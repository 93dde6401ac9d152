-- One Cosmos DB account: sends signed requests, and repeats those that are safe to repeat.
local access = require("cosmid.cosmos.access")
local endpoint = require("cosmid.cosmos.endpoint")
local failure = require("cosmid.failure")
local http = require("cosmid.native.http")
local pacer = require("cosmid.cosmos.pacer")
local progress = require("cosmid.progress")
local replies = require("cosmid.cosmos.replies")
local system = require("cosmid.native.system")
local tasks = require("cosmid.tasks")

local account = {}

local ATTEMPTS, FIRST_CONTACT_ATTEMPTS = 9, 5
local THROTTLED_ATTEMPTS, THROTTLED_SECONDS = 200, 300
local LONGEST_PAUSE_MS, RENEWALS = 30000, 3
local TIMEOUT_SECONDS = 65 -- as the .NET SDK has it

---@class cosmid.Request
---@field method string
---@field type string the resource type, for the signature
---@field link string the resource link, for the signature
---@field path string for the URL
---@field headers? string[]
---@field body? string|fun(): string a function is called each time that the request is about to go
---@field is_write? boolean then it is not repeated after an uncertain outcome
---@field pacer? cosmid.Pacer
---@field estimate? number request units
---@field attempts? integer
---@field range? string the partition key range that it addresses

---@class cosmid.Account
---@field id string
---@field is_multi_write boolean
---@field consistency string
---@field clock_offset integer seconds that the server is ahead
---@field private endpoint cosmid.Endpoint the one in use
---@field private home cosmid.Endpoint the one that the user gave
---@field private credential cosmid.Credential
---@field private options cosmid.Connection
---@field private pacer cosmid.Pacer for requests that belong to no container
---@field private turn cosmid.Pool
local Account = {}
Account.__index = Account

local date_time, date_text

---@return string
local function http_date()
  local now = os.time()
  if now ~= date_time then
    date_time, date_text = now, os.date("!%a, %d %b %Y %H:%M:%S GMT", now)
  end
  return date_text --[[@as string]]
end

---Sends a request once.
---@private
---@param request cosmid.Request
---@param to cosmid.Endpoint
---@return cosmid.Reply reply
---@return string authorization
function Account:send(request, to)
  local budget, estimate = request.pacer or self.pacer, request.estimate or 1
  local kind = request.is_write and "write" or request.method
  local slot, reserved = budget:admit(kind, estimate)
  local _ <close> = slot
  if system.was_interrupted() then
    failure.raise("interrupted")
  end
  local date = http_date()
  local authorization = self.credential.authorize(request.method, request.type, request.link, date)
  local headers = {
    "authorization: " .. authorization,
    "x-ms-date: " .. date,
    "x-ms-version: 2020-07-15",
    "accept: application/json",
    "x-ms-cosmos-sdk-supportedcapabilities: 1", -- we cope with merges
    "user-agent: cosmid/" .. system.version,
    table.unpack(request.headers or {}),
  }
  if self.options.priority == "low" then
    headers[#headers + 1] = "x-ms-cosmos-priority-level: Low"
  end
  if self.is_multi_write then
    headers[#headers + 1] = "x-ms-cosmos-allow-tentative-writes: true"
  end
  local body = request.body
  if type(body) == "function" then
    body = body()
  end
  local reply = tasks.request({
    method = request.method,
    url = to.url .. request.path,
    headers = headers,
    body = body,
    ca_file = self.options.ca_file,
    bypass_proxy = to.is_loopback,
    timeout_ms = math.ceil((self.options.timeout or TIMEOUT_SECONDS) * 1000),
  })
  local charge = tonumber(http.header(reply.headers, "x-ms-request-charge")) or 0
  budget:settle(kind, estimate, reserved, charge, reply.status == 200)
  progress.note_request(charge, reply.status == 429)
  if progress.is_verbose then
    local answer = reply.status == 0 and reply.body or ("%d/%d"):format(reply.status, replies.substatus(reply))
    local activity = http.header(reply.headers, "x-ms-activity-id") or "none"
    progress.say(
      ("%s %s%s: %s, %g RU, activity %s"):format(request.method, to.url, request.path, answer, charge, activity)
    )
  end
  if reply.status == 429 then
    local pause_ms = tonumber(http.header(reply.headers, "x-ms-retry-after-ms")) or 100
    budget:throttle(math.min(pause_ms, LONGEST_PAUSE_MS) / 1000)
  end
  return reply, authorization
end

---Reads the account again, and moves to its write region.
---@private
---@param tried cosmid.Endpoint
function Account:follow_write_region(tried)
  local _ <close> = self.turn:borrow(1)
  if self.endpoint ~= tried then
    return
  end
  local reply = self:send({ method = "GET", type = "", link = "", path = "/" }, self.home)
  if reply.status ~= 200 then
    return
  end
  local first = replies.or_empty(replies.or_empty(replies.decode(reply).writableLocations)[1])
  local ok, region = pcall(endpoint.parse, first.databaseAccountEndpoint, "the write region")
  -- An emulator in a container advertises addresses that are not its own from here.
  if ok and region.is_loopback == self.home.is_loopback and region.url ~= tried.url then
    self.endpoint = region
  end
end

---Deals with the cause of a failure, and says whether the request should go again.
---@private
---@param request cosmid.Request
---@param reply cosmid.Reply
---@param tried cosmid.Endpoint
---@return boolean
function Account:recover(request, reply, tried)
  local status = reply.status
  if replies.is_misplaced(reply) then
    self:follow_write_region(tried)
    return true
  elseif status == 0 and tried ~= self.home then
    self:follow_write_region(tried) -- the region that we moved to may be gone in its turn
  end
  if status == 410 then
    return not (request.range and replies.is_range_gone(reply)) -- a feed finds the range's successors itself
  elseif replies.is_uncertain(status) then
    return not (request.is_write or reply.is_untrusted)
  end
  return status == 449
end

---Sends a request until it gets an answer that another try would not change, or the tries run out.
---@param request cosmid.Request
---@return cosmid.Reply
function Account:request(request)
  local attempt, renewals, throttled, give_up_at = 0, 0, 0, nil
  while true do
    local to = self.endpoint
    local reply, authorization = self:send(request, to)
    if reply.status >= 200 and reply.status < 400 then
      return reply
    elseif reply.status == 429 then
      throttled, give_up_at = throttled + 1, give_up_at or system.now() + THROTTLED_SECONDS
      if throttled >= THROTTLED_ATTEMPTS or (throttled >= ATTEMPTS and system.now() > give_up_at) then
        return reply
      end
    elseif reply.status == 401 and self.credential.renew then
      renewals = renewals + 1
      if renewals > (replies.is_token_expired(reply) and RENEWALS or 1) then
        return reply
      end
      self.credential.renew(authorization)
    else
      attempt = attempt + 1
      if attempt >= (request.attempts or ATTEMPTS) or not self:recover(request, reply, to) then
        return reply
      end
      tasks.back_off(attempt)
    end
  end
end

---@param reply cosmid.Reply
---@param doing string such as "reading container Orders"
---@param is_write? boolean
function Account:fail(reply, doing, is_write)
  failure.raise("%s at %s: %s", doing, self.endpoint.url, replies.explain(reply, self.credential.is_token, is_write))
end

---The request for a metadata resource or list, such as `{ "dbs", name, "colls" }`.
---@param segments string[]
---@return cosmid.Request
function account.resource(segments)
  local escaped = {}
  for i, segment in ipairs(segments) do
    escaped[i] = http.escape(segment)
  end
  local request = { method = "GET", path = "/" .. table.concat(escaped, "/") }
  if #segments % 2 == 1 then -- a list is signed with its owner's link
    request.type, request.link = segments[#segments], table.concat(segments, "/", 1, #segments - 1)
  else
    request.type, request.link = segments[#segments - 1] or "", table.concat(segments, "/")
  end
  return request
end

---Reads every page of a metadata list.
---@param segments string[]
---@param name string the list's name in the reply
---@return table[]? items
---@return cosmid.Reply reply the last, which says why if there are no items
function Account:list(segments, name)
  local request, items = account.resource(segments), {}
  while true do
    local reply = self:request(request)
    if reply.status ~= 200 then
      return nil, reply
    end
    local page = replies.decode(reply)[name]
    if type(page) ~= "table" then
      failure.raise("the server's reply has no list named %s", name)
    end
    table.move(page, 1, #page, #items + 1, items)
    local continuation = http.header(reply.headers, "x-ms-continuation") or ""
    if continuation == "" then
      return items, reply
    end
    request.headers = { "x-ms-continuation: " .. continuation }
  end
end

---@param options cosmid.Connection
---@return cosmid.Account
function account.connect(options)
  local given = access.resolve(options)
  local self = { home = given.home, endpoint = given.home, credential = given.credential, options = options }
  self.pacer, self.turn = pacer.new(), tasks.pool(1)
  setmetatable(self, Account)
  local request = account.resource({})
  request.attempts = FIRST_CONTACT_ATTEMPTS
  local reply = self:request(request)
  if reply.status ~= 200 then
    self:fail(reply, "reading the account")
  end
  local ok, found = pcall(replies.decode, reply)
  if not ok or type(found.id) ~= "string" then
    failure.raise("%s answers, but not as a Cosmos DB for NoSQL account does", given.home.url)
  end
  self.id, self.is_multi_write = found.id, found.enableMultipleWriteLocations == true
  self.consistency = replies.or_empty(found.userConsistencyPolicy).defaultConsistencyLevel or "Session"
  self.clock_offset = replies.clock_offset(reply)
  return self
end

return account

-- Coroutines over one curl multi loop. Code that waits reads top to bottom, inside a task or outside one.
local failure = require("cosmid.failure")
local http = require("cosmid.native.http")
local progress = require("cosmid.progress")
local system = require("cosmid.native.system")

local tasks = {}

---@class cosmid.Waiter
---@field thread? thread
---@field is_woken? boolean
---@field value? any
---@field [any] any

local LONGEST_POLL = 0.25

local is_task = setmetatable({}, { __mode = "k" })
local ready, first, last = {}, 1, 0
local sleepers = {} ---@type table<cosmid.Waiter, number>
local requests, last_tag = {}, 0 ---@type table<integer, cosmid.Waiter>, integer
local client ---@type cosmid.native.HttpClient?

---@param thread thread
local function schedule(thread)
  last = last + 1
  ready[last] = thread
end

---@param waiter cosmid.Waiter
---@param value? any
function tasks.wake(waiter, value)
  waiter.is_woken, waiter.value = true, value
  if waiter.thread then
    schedule(waiter.thread)
  end
end

---@return number seconds until the next sleeper is due
local function wake_sleepers()
  local now, wait = system.now(), LONGEST_POLL
  for waiter, due in pairs(sleepers) do
    if due <= now then
      sleepers[waiter], wait = nil, 0
      tasks.wake(waiter)
    else
      wait = math.min(wait, due - now)
    end
  end
  return wait
end

local function poll()
  client = client or http.open()
  client:wait(math.ceil(wake_sleepers() * 1000))
  for tag, reply in client.take, client do
    tasks.wake(requests[tag], reply)
    requests[tag] = nil
  end
  progress.tick()
end

---Waits until `tasks.wake` is called on the waiter. Outside a task, this is what runs the tasks.
---@param waiter cosmid.Waiter
---@return any
function tasks.wait(waiter)
  local thread = coroutine.running()
  if is_task[thread] and not waiter.is_woken and coroutine.isyieldable() then
    waiter.thread = thread
    coroutine.yield()
  end
  while not waiter.is_woken do
    if first > last then
      poll()
    else
      thread, ready[first], first = ready[first], nil, first + 1
      assert(coroutine.resume(thread))
    end
  end
  return waiter.value
end

---@param seconds number
function tasks.sleep(seconds)
  local waiter = {}
  sleepers[waiter] = system.now() + seconds
  tasks.wait(waiter)
end

---Sleeps before another try, longer each time and with jitter.
---@param attempt integer from 1
function tasks.back_off(attempt)
  tasks.sleep(math.min(0.025 * 2 ^ attempt, 5) * (0.5 + math.random() / 2))
end

---@param request cosmid.native.Request
---@return cosmid.Reply
function tasks.request(request)
  client = client or http.open()
  last_tag = last_tag + 1
  client:start(last_tag, request)
  local waiter = { request = request } -- curl borrows its headers and body
  requests[last_tag] = waiter
  return tasks.wait(waiter)
end

---Tasks that end together. The first error is kept, and raised by `join`.
---@class cosmid.Group
---@field running integer
---@field has_failed boolean
---@field private problem any
---@field private waiter? cosmid.Waiter
local Group = {}
Group.__index = Group

---@return cosmid.Group
function tasks.group()
  return setmetatable({ running = 0, has_failed = false }, Group)
end

---@param work fun(argument: any)
---@param argument? any
function Group:spawn(work, argument)
  local thread = coroutine.create(function()
    local ok, problem = xpcall(work, failure.trace, argument)
    if not ok and not self.has_failed then
      self.has_failed, self.problem = true, problem
    end
    self.running = self.running - 1
    if self.waiter and not self.waiter.is_woken then
      tasks.wake(self.waiter)
    end
  end)
  is_task[thread] = true
  self.running = self.running + 1
  schedule(thread)
end

---Waits until fewer than `limit` tasks run.
---@param limit integer
function Group:wait_below(limit)
  while self.running >= limit do
    self.waiter = {}
    tasks.wait(self.waiter)
  end
end

function Group:join()
  self:wait_below(1)
  if self.has_failed then
    error(self.problem, 0)
  end
end

---Calls `work` on each item, at most `limit` at a time. After an error, no more are started.
---@generic T
---@param items T[]
---@param limit integer
---@param work fun(item: T)
function tasks.each(items, limit, work)
  local group = tasks.group()
  for _, item in ipairs(items) do
    group:wait_below(limit)
    if group.has_failed then
      break
    end
    group:spawn(work, item)
  end
  group:join()
end

---A quantity that tasks borrow from, first come first served.
---@class cosmid.Pool
---@field size number may be changed
---@field used number
---@field private queue cosmid.Waiter[]
local Pool = {}
Pool.__index = Pool

---@param size number
---@return cosmid.Pool
function tasks.pool(size)
  return setmetatable({ size = size, used = 0, queue = {} }, Pool)
end

---An amount larger than the pool gets it alone.
---@private
---@param amount number
---@return boolean
function Pool:has_room(amount)
  return self.used == 0 or self.used + amount <= self.size
end

local Loan = {}

function Loan.__close(loan)
  local pool, queue = loan.pool, loan.pool.queue
  pool.used = pool.used - loan.amount
  while queue[1] and pool:has_room(queue[1].amount) do
    pool.used = pool.used + queue[1].amount
    tasks.wake(table.remove(queue, 1))
  end
end

---Waits for room. Hold the result in a to-be-closed variable.
---@param amount number
---@return table
function Pool:borrow(amount)
  local loan = setmetatable({ pool = self, amount = amount }, Loan)
  if not self.queue[1] and self:has_room(amount) then
    self.used = self.used + amount
  else
    table.insert(self.queue, loan)
    tasks.wait(loan)
  end
  return loan
end

return tasks

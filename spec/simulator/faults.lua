-- Rules that make chosen requests go wrong. docs/simulator.md lists their fields.
local account = require("spec.simulator.account")
local reply = require("spec.simulator.reply")
local writer = require("spec.simulator.writer")

local faults = { rules = {} }

local FIELDS = {}
for name in
  ([[kind database container contains nth rate times status substatus retry_after_ms after_commit
  drop hang hold delay_ms put delete split merge change_write_region]]):gmatch("%S+")
do
  FIELDS[name] = true
end

function faults.add(rule)
  for name in pairs(rule) do
    if not FIELDS[name] then
      reply.refuse(400, "A fault rule has no field " .. name .. ".")
    end
  end
  rule.kinds = type(rule.kind) == "string" and { rule.kind } or rule.kind
  rule.times = rule.times or rule.nth and 1 or math.maxinteger
  rule.seen, rule.fired = 0, 0
  table.insert(faults.rules, rule)
end

local function has_kind(rule, request)
  for _, kind in ipairs(rule.kinds) do
    if kind == request.kind or (kind == "write" and request.writes) then
      return true
    end
  end
end

local function fires(rule, request)
  if
    (rule.kinds and not has_kind(rule, request))
    or (rule.database and rule.database ~= request.database)
    or (rule.container and rule.container ~= request.container)
    or (rule.contains and not request.body:find(rule.contains, 1, true))
  then
    return false
  end
  rule.seen = rule.seen + 1
  return rule.seen >= (rule.nth or 1) and rule.fired < rule.times and (not rule.rate or math.random() < rule.rate)
end

local function range_id(choice)
  return choice ~= true and tostring(choice) or nil
end

-- Changes the request's container just before the request runs.
local function interfere(rule, request)
  local container = account.container(request.database, request.container)
  if rule.delete then
    writer.delete(container, rule.delete.partition_key, rule.delete.id)
  end
  if rule.put then
    writer.store(container, "upsert", rule.put)
  end
  if rule.split then
    container.ranges:split(range_id(rule.split))
  end
  if rule.merge then
    container.ranges:merge(range_id(rule.merge))
  end
end

-- Runs the rules, and returns the first that fires and has something to say about the reply.
function faults.choose(request, change_write_region)
  for _, rule in ipairs(faults.rules) do
    if fires(rule, request) then
      rule.fired = rule.fired + 1
      -- What the other writer is refused is no concern of this request's.
      reply.catch(interfere, rule, request)
      if rule.change_write_region then
        change_write_region()
      end
      if rule.status or rule.drop or rule.hang or rule.hold or rule.delay_ms then
        return rule
      end
    end
  end
end

-- Does the rule keep the request from being carried out?
function faults.prevents(rule)
  return (rule.status or rule.drop or rule.hang) and not rule.after_commit
end

function faults.reply(rule)
  return rule.status == 429 and reply.throttled(rule.retry_after_ms or 5, rule.substatus)
    or reply.error(rule.status, "The simulator injected this failure.", rule.substatus)
end

return faults

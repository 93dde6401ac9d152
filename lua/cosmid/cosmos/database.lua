-- Opens a database and its containers, and gives each container its budget of request units.
local access = require("cosmid.cosmos.access")
local account = require("cosmid.cosmos.account")
local container = require("cosmid.cosmos.container")
local failure = require("cosmid.failure")
local pacer = require("cosmid.cosmos.pacer")
local replies = require("cosmid.cosmos.replies")
local system = require("cosmid.native.system")
local tasks = require("cosmid.tasks")
local text = require("cosmid.text")

local database = {}

local DEFAULT_SHARE = 0.5 -- of the provisioned throughput; the rest is the live app's
local REMEMBER_FAILURE = 0.5 -- seconds

---@class cosmid.DatabaseOptions: cosmid.Connection
---@field database string
---@field max_ru? number request units a second for each container
---@field shards? integer how many processes share the default budget

---What the tenants of one account share.
---@class cosmid.Link
---@field turn cosmid.Pool
---@field account? cosmid.Account
---@field problem? string
---@field retry_at? number
---@field throughput? table<string, number> by the `_rid` of a container or database
---@field pacers table<string, cosmid.Pacer> by the same, and the rate

---@type table<string, cosmid.Link>
local links = {}

---@class cosmid.Database
---@field name string
---@field account cosmid.Account
---@field private link cosmid.Link
---@field private options cosmid.DatabaseOptions
local Database = {}
Database.__index = Database

---@param options cosmid.DatabaseOptions
---@return cosmid.Database
function database.open(options)
  local signs_in_as = access.resolve(options).identity
  local identity = ("%s %s %s %s"):format(signs_in_as, options.priority, options.timeout, options.ca_file)
  links[identity] = links[identity] or { turn = tasks.pool(1), pacers = {} }
  local link = links[identity]
  local _ <close> = link.turn:borrow(1)
  -- The tenants of an account that is out of reach do not each wait to find that out.
  if not link.account and system.now() >= (link.retry_at or 0) then
    link.problem = failure.attempt(function()
      link.account = account.connect(options)
    end)
    link.retry_at = system.now() + REMEMBER_FAILURE
  end
  failure.check(link.account, link.problem)
  return setmetatable({ name = options.database, account = link.account, link = link, options = options }, Database)
end

---@return string[]? names nothing if the role may not list them
function Database:container_names()
  local found, reply = self.account:list({ "dbs", self.name, "colls" }, "DocumentCollections")
  if reply.status == 404 then
    failure.raise("account %s has no database %q", self.account.id, self.name)
  elseif not found and reply.status ~= 403 then
    self.account:fail(reply, "listing the containers of " .. self.name)
  end
  local names = {}
  for i, definition in ipairs(found or {}) do
    names[i] = definition.id
  end
  table.sort(names)
  return found and names
end

---Serverless accounts have no offers, and Entra ID tokens may not read them.
---@private
---@return table<string, number>
function Database:throughput()
  local link = self.link
  local _ <close> = link.turn:borrow(1)
  if not link.throughput then
    local offers, reply = self.account:list({ "offers" }, "Offers")
    if replies.is_uncertain(reply.status) or reply.status == 429 then
      self.account:fail(reply, "reading the provisioned throughput")
    end
    link.throughput = {}
    for _, offer in ipairs(offers or {}) do
      local content = replies.or_empty(offer.content)
      local autoscale = replies.or_empty(content.offerAutopilotSettings)
      link.throughput[offer.offerResourceId or ""] = tonumber(autoscale.maxThroughput)
        or tonumber(content.offerThroughput)
    end
  end
  return link.throughput
end

---@private
---@param definition table a container's
---@return string owner the `_rid` of what has the throughput: the container, or the database that shares its own out
---@return number? rate
function Database:budget_of(definition)
  if self.options.max_ru then
    return definition._rid, self.options.max_ru
  end
  local throughput, share = self:throughput(), DEFAULT_SHARE / (self.options.shards or 1)
  local database_rid = tostring(definition._self):match("^/?dbs/([^/]+)")
  for _, owner in ipairs({ definition._rid, database_rid }) do
    if throughput[owner] then
      return owner, throughput[owner] * share
    end
  end
  return definition._rid, nil
end

---Whatever draws on one budget has one pacer, even across tenants.
---@private
---@param definition table
---@return cosmid.Pacer
function Database:pacer_for(definition)
  local owner, rate = self:budget_of(definition)
  local pacers, key = self.link.pacers, ("%s %s"):format(owner, rate)
  pacers[key] = pacers[key] or pacer.new(rate)
  return pacers[key]
end

---@param name string
---@param tokens? string session tokens from an earlier process
---@return cosmid.Container
function Database:container(name, tokens)
  local reply = self.account:request(account.resource({ "dbs", self.name, "colls", name }))
  if reply.status == 404 then
    local names = self:container_names() or {}
    local hint = names[1] and "; " .. text.suggest(name, names) or ""
    failure.raise("database %s has no container %q%s", self.name, name, hint)
  elseif reply.status ~= 200 then
    self.account:fail(reply, "reading container " .. name)
  end
  local definition = replies.decode(reply)
  return container.new(self.account, self.name, definition, self:pacer_for(definition), tokens)
end

return database

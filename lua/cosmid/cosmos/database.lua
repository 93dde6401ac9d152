-- Opens a database and its containers, and gives each container its budget of request units.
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

---@type table<string, cosmid.Link>
local links = {}

---@class cosmid.Database
---@field name string
---@field account cosmid.Account
---@field private link cosmid.Link
---@field private options cosmid.DatabaseOptions
---@field private shared_pacer? cosmid.Pacer
local Database = {}
Database.__index = Database

---@param options cosmid.DatabaseOptions
---@return cosmid.Database
function database.open(options)
  local secret = options.connection_string or os.getenv(options.connection_env or "COSMOS_CONNECTION_STRING")
  local identity = ("%s\0")
    :rep(5)
    :format(options.endpoint or secret, options.auth, options.ca_file, options.priority, options.timeout)
  links[identity] = links[identity] or { turn = tasks.pool(1) }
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
      local content = type(offer.content) == "table" and offer.content or {}
      local autoscale = type(content.offerAutopilotSettings) == "table" and content.offerAutopilotSettings or {}
      link.throughput[offer.offerResourceId or ""] = tonumber(autoscale.maxThroughput or content.offerThroughput)
    end
  end
  return link.throughput
end

---@private
---@param definition table
---@return cosmid.Pacer
function Database:pacer_for(definition)
  if self.options.max_ru then
    return pacer.new(self.options.max_ru)
  end
  local throughput, share = self:throughput(), DEFAULT_SHARE / (self.options.shards or 1)
  local own, shared =
    throughput[definition._rid], throughput[tostring(definition._self):match("^/?dbs/([^/]+)") or false]
  if own or not shared then
    return pacer.new(own and own * share)
  end
  self.shared_pacer = self.shared_pacer or pacer.new(shared * share)
  return self.shared_pacer
end

---@param name string
---@param tokens? string session tokens from an earlier process
---@return cosmid.Container
function Database:container(name, tokens)
  local reply = self.account:request(account.resource({ "dbs", self.name, "colls", name }))
  if reply.status == 404 then
    local names = self:container_names() or {}
    failure.raise(
      "database %s has no container %q%s",
      self.name,
      name,
      names[1] and "; " .. text.suggest(name, names) or ""
    )
  elseif reply.status ~= 200 then
    self.account:fail(reply, "reading container " .. name)
  end
  local definition = replies.decode(reply)
  return container.new(self.account, self.name, definition, self:pacer_for(definition), tokens)
end

return database

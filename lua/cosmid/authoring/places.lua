-- What `init` reads: each container of a live database, or an export.
local database = require("cosmid.cosmos.database")
local export = require("cosmid.export")
local failure = require("cosmid.failure")
local feed = require("cosmid.cosmos.feed")
local fleet = require("cosmid.fleet")
local http = require("cosmid.native.http")
local progress = require("cosmid.progress")
local reader = require("cosmid.native.reader")

local places = {}

local GLANCE = 2000 -- documents
local NO_KEY = { __partitionKey = true, _partitionKey = true } -- what a model without a partition key gets

---@class cosmid.Place
---@field name string the container's
---@field facts? cosmid.Facts none for an export
---@field partition_key? string[][] paths; none where it is not known
---@field glance fun(visit: fun(doc: cosmid.Document)) visits the first documents
---@field read fun(sieve: cosmid.native.Sieve?, visit: fun(doc: cosmid.Document)): integer[] as Export:read does

---@param container cosmid.Container
---@param sieve? cosmid.native.Sieve
---@param visit fun(doc: cosmid.Document)
---@return integer[] passed by claim
local function read_container(container, sieve, visit)
  local passed = {}
  feed.each_page(container, {}, function(page)
    local next_document, documents = feed.read_page(page, sieve)
    for doc in next_document do
      local exact = container:exact(doc, page)
      if exact then
        visit(exact)
      end
    end
    for i, count in ipairs(documents:take_passed()) do
      passed[i] = (passed[i] or 0) + count
    end
    progress.advance(math.tointeger(http.header(page.headers, "x-ms-item-count")) or 0)
  end)
  return passed
end

---@param next_document fun(): cosmid.Document?
---@param visit fun(doc: cosmid.Document)
local function visit_first(next_document, visit)
  for _ = 1, GLANCE do
    local doc = next_document()
    if not doc then
      return -- the full read reports a fault
    end
    visit(doc)
  end
end

---@param container cosmid.Container
---@return cosmid.Place
local function container_place(container)
  local place = { name = container.name, facts = container, partition_key = {} }
  for i, part in ipairs(container.partition_key) do
    place.partition_key[i] = not (NO_KEY[part.name] and #container.partition_key == 1) and part.path or nil
  end
  function place.glance(visit)
    visit_first(feed.documents(container, {}), visit)
  end
  function place.read(sieve, visit)
    return read_container(container, sieve, visit)
  end
  return place
end

---@param entry cosmid.Entry
---@return cosmid.Place
local function export_place(entry)
  local input = export.open(entry.file)
  local place = { name = entry.container or entry.file ~= "-" and entry.file:match("([^/.]+)[^/]*$") or "export" }
  function place.glance(visit)
    local documents <close> = reader.export(input.file, nil, input.start, input.size)
    visit_first(function()
      return documents:next() or nil
    end, visit)
  end
  function place.read(sieve, visit)
    return input:read(sieve, visit)
  end
  return place
end

---@param options cosmid.Options
---@return cosmid.Place[]
function places.open(options)
  local entry = fleet.entries(options)[1]
  if entry.file then
    return { export_place(entry) }
  end
  local db, found = database.open(fleet.connection(entry, options)), {}
  local names = entry.container and { entry.container } or db:container_names()
  for i, name in ipairs(names or failure.raise("this role may not list containers, so name one with --container")) do
    found[i] = container_place(db:container(name))
  end
  return found
end

return places

-- Queries and read feeds: page by page, range by range, through splits and merges.
local document = require("cosmid.document")
local failure = require("cosmid.failure")
local http = require("cosmid.native.http")
local partition = require("cosmid.partition")
local reader = require("cosmid.native.reader")
local replies = require("cosmid.cosmos.replies")
local sorted_keys = require("cosmid.text").sorted_keys
local tasks = require("cosmid.tasks")

local feed = {}

local PAGE_SIZE, RELOADS = 1000, 10

-- Bounds a scan's memory, however many ranges and tenants it has. A page is taken to be as large as the one before.
local bytes_in_flight, FIRST_PAGE_BYTES, LEAST_PAGE_BYTES = tasks.pool(6 << 20), 1 << 20, 256 << 10

---@class cosmid.Query
---@field text? string SQL; without it, every document is read and the index plays no part
---@field parameters? table<string, any> by name, with its `@`
---@field key? string read only this partition
---@field session_header? string for a read of one partition
---@field page_size? integer

---@class cosmid.Range
---@field id string
---@field min string
---@field max string
---@field parents string[]

---A position in a stretch of the key space. After a merge, the stretch is only part of its range.
---@class cosmid.Cursor
---@field range? cosmid.Range none in a read of one partition
---@field min? string
---@field max? string
---@field continuation? string
---@field reloads? integer since its last page

---@param listed table[]
---@return cosmid.Range[]? ranges nothing unless they tile the key space
local function live_ranges(listed)
  local is_gone, ranges = {}, {}
  for _, range in ipairs(listed) do
    range.parents = replies.or_empty(range.parents)
    for _, parent in ipairs(range.parents) do
      is_gone[parent] = true
    end
  end
  for _, range in ipairs(listed) do
    if not is_gone[range.id] then
      is_gone[range.id] = true -- a list that changes between its pages may repeat one
      ranges[#ranges + 1] =
        { id = range.id, min = range.minInclusive, max = range.maxExclusive, parents = range.parents }
    end
  end
  table.sort(ranges, function(a, b)
    return a.min < b.min
  end)
  local reached = ""
  for _, range in ipairs(ranges) do
    if range.min ~= reached then
      return nil
    end
    reached = range.max
  end
  return reached == "FF" and ranges or nil
end

---@param container cosmid.Container
---@return cosmid.Range[]
local function read_ranges(container)
  local segments = { table.unpack(container.segments) }
  segments[#segments + 1] = "pkranges"
  for attempt = 1, RELOADS do
    local listed, reply = container.account:list(segments, "PartitionKeyRanges")
    if not listed then
      container:fail(reply, "reading")
    end
    ---@cast listed table[]
    container.ranges = live_ranges(listed)
    if container.ranges then
      return container.ranges
    end
    tasks.back_off(attempt)
  end
  return (failure.raise("the partition key ranges of container %s leave a gap", container.name))
end

---The cursors that cover one cursor's stretch, each going on from its continuation.
---@param ranges cosmid.Range[]
---@param old cosmid.Cursor
---@return cosmid.Cursor[]
local function cover(ranges, old)
  local cursors = {}
  for _, range in ipairs(ranges) do
    local min = range.min > old.min and range.min or old.min
    local max = range.max < old.max and range.max or old.max
    if min < max then
      cursors[#cursors + 1] =
        { range = range, min = min, max = max, continuation = old.continuation, reloads = old.reloads }
    end
  end
  return cursors
end

---@param query cosmid.Query
---@return string?
local function body_of(query)
  if not query.text then
    return nil
  end
  local parameters = {}
  for i, name in ipairs(sorted_keys(query.parameters or {})) do
    parameters[i] = ('{"name":%s,"value":%s}'):format(document.text(name), document.text(query.parameters[name]))
  end
  return ('{"query":%s,"parameters":[%s]}'):format(document.text(query.text), table.concat(parameters, ","))
end

---@param container cosmid.Container
---@param query cosmid.Query
---@param cursor cosmid.Cursor
---@return string[]
local function headers_for(container, query, cursor)
  local headers, range = { "x-ms-max-item-count: " .. (query.page_size or PAGE_SIZE) }, cursor.range
  local function add(name, value)
    if value == "" then
      table.insert(headers, name .. ";") -- curl's spelling of an empty value
    elseif value then
      table.insert(headers, name .. ": " .. value)
    end
  end
  if query.text then
    add("content-type", "application/query+json")
    add("x-ms-documentdb-isquery", "true")
    add("x-ms-documentdb-query-enablecrosspartition", "true")
    add("x-ms-documentdb-query-enable-scan", "true") -- the index may leave out the discriminator or the key
  end
  add("x-ms-documentdb-responsecontinuationtokenlimitinkb", "1")
  add("x-ms-continuation", cursor.continuation)
  if not range then
    table.move({ partition.header(query.key), query.session_header }, 1, 2, #headers + 1, headers)
    return headers
  end
  add("x-ms-documentdb-partitionkeyrangeid", range.id)
  add("x-ms-session-token", container.session:token_for(range))
  if cursor.min ~= range.min or cursor.max ~= range.max then
    add("x-ms-read-key-type", "EffectivePartitionKeyRange")
    add("x-ms-start-epk", cursor.min)
    add("x-ms-end-epk", cursor.max)
  end
  return headers
end

---Reads one page.
---@param container cosmid.Container
---@param query cosmid.Query
---@param cursor cosmid.Cursor
---@return cosmid.Reply? page nothing if the range is gone
---@return cosmid.Cursor[] rest where to go on
local function advance(container, query, cursor)
  local reply = container:request({
    method = query.text and "POST" or "GET",
    headers = headers_for(container, query, cursor),
    body = body_of(query),
    range = cursor.range and cursor.range.id,
  })
  if reply.status == 200 then
    -- Only a missing continuation ends a feed: pages before that may be short or empty.
    cursor.continuation, cursor.reloads = http.header(reply.headers, "x-ms-continuation") or "", nil
    return reply, { cursor.continuation ~= "" and cursor or nil }
  end
  cursor.reloads = (cursor.reloads or 0) + 1
  if not (cursor.range and replies.is_range_gone(reply)) or cursor.reloads > RELOADS then
    container:fail(reply, "reading")
  elseif cursor.reloads > 1 then
    tasks.back_off(cursor.reloads - 1) -- the list of ranges can lag
  end
  return nil, cover(read_ranges(container), cursor)
end

---@param container cosmid.Container
---@param query cosmid.Query
---@return cosmid.Cursor[]
local function first_cursors(container, query)
  if query.key then
    return { {} }
  end
  return cover(container.ranges or read_ranges(container), { min = "", max = "FF" })
end

---Iterates over the pages, one request at a time.
---@param container cosmid.Container
---@param query cosmid.Query
---@return fun(): cosmid.Reply?
function feed.pages(container, query)
  local cursors = first_cursors(container, query)
  return function()
    while cursors[1] do
      local page, rest = advance(container, query, table.remove(cursors))
      table.move(rest, 1, #rest, #cursors + 1, cursors)
      if page then
        return page
      end
    end
    return nil
  end
end

---Reads the ranges side by side.
---@param container cosmid.Container
---@param query cosmid.Query
---@param on_page fun(page: cosmid.Reply)
function feed.each_page(container, query, on_page)
  local group, page_bytes = tasks.group(), FIRST_PAGE_BYTES
  local function follow(cursor)
    local _ <close> = bytes_in_flight:borrow(page_bytes)
    if group.has_failed then
      return
    end
    local page, rest = advance(container, query, cursor)
    for _, successor in ipairs(rest) do
      group:spawn(follow, successor)
    end
    if page then
      page_bytes = math.max(#page.body, page_bytes // 2, LEAST_PAGE_BYTES)
      on_page(page)
    end
  end
  for _, cursor in ipairs(first_cursors(container, query)) do
    group:spawn(follow, cursor)
  end
  group:join()
end

---Iterates over a page's documents, less those that the sieve passes.
---@param page cosmid.Reply
---@param sieve? cosmid.native.Sieve
---@return fun(): cosmid.Document?
---@return cosmid.native.Reader
function feed.read_page(page, sieve)
  local documents = reader.page(page.body, sieve)
  local function next_document()
    local doc, _, problem = documents:next()
    if not doc and problem then
      failure.raise("the server's reply is not a page of documents: %s", problem)
    end
    return doc or nil
  end
  return next_document, documents
end

---Iterates over whole documents, with their numbers exact.
---@param container cosmid.Container
---@param query cosmid.Query
---@return fun(): cosmid.Document?
function feed.documents(container, query)
  local next_page, page, next_document = feed.pages(container, query), nil, nil
  return function()
    while true do
      local doc = next_document and next_document()
      if doc then
        local exact = container:exact(doc --[[@as cosmid.Document]], page --[[@as cosmid.Reply]])
        if exact then
          return exact
        end
      else
        page = next_page()
        if not page then
          return nil
        end
        next_document = feed.read_page(page)
      end
    end
  end
end

return feed

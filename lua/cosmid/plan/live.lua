-- Plans a tenant that is a live database, reading no more than the rules need.
local codec = require("cosmid.native.codec")
local container_module = require("cosmid.cosmos.container")
local database = require("cosmid.cosmos.database")
local feed = require("cosmid.cosmos.feed")
local findings = require("cosmid.run.findings")
local fit = require("cosmid.plan.fit")
local http = require("cosmid.native.http")
local ids = require("cosmid.ids")
local json = require("cosmid.native.json")
local model = require("cosmid.rules.model")
local progress = require("cosmid.progress")
local reasons = require("cosmid.reasons")
local scan = require("cosmid.plan.scan")
local tasks = require("cosmid.tasks")
local text = require("cosmid.text")

local SAMPLE_SIZE, IDS_PER_QUERY, CONTAINERS_AT_ONCE = 20, 1000, 4

---@param needles string[]
---@return string condition
---@return table<string, any> parameters
local function id_contains(needles)
  local tests, parameters = {}, {}
  for i, needle in ipairs(needles) do
    tests[i], parameters["@s" .. i] = ("CONTAINS(c.id, @s%d)"):format(i), needle
  end
  return table.concat(tests, " OR "), parameters
end

---@param path string[]
---@return string
local function property(path)
  local steps = {}
  for i, name in ipairs(path) do
    steps[i] = "[" .. json.quote(name) .. "]"
  end
  return "c" .. table.concat(steps)
end

---One container as it is being planned.
---@class cosmid.Reading
---@field job cosmid.Job
---@field container cosmid.Container
---@field scan cosmid.Scan
---@field kind? "full"|"filtered"|"foreign"

---A query for the documents that meet a condition, within `--partition`. A lazy or absent index is never relied on.
---@param reading cosmid.Reading
---@param condition? string
---@param parameters? table<string, any>
---@return cosmid.Query
local function select_where(reading, condition, parameters)
  if not reading.container.is_indexed then
    return {}
  end
  local conditions, readings = { condition and "(" .. condition .. ")" }, reading.job.readings
  parameters = parameters or {}
  if readings then
    conditions[#conditions + 1] = property(reading.container.partition_key[1].path) .. " IN (@p1, @p2)"
    parameters["@p1"], parameters["@p2"] = json.parse(readings[1]), json.parse(readings[2] or readings[1])
  end
  local where = conditions[1] and " WHERE " .. table.concat(conditions, " AND ") or ""
  return { text = "SELECT * FROM c" .. where, parameters = parameters }
end

---@param page cosmid.Reply
---@return integer
local function documents_in_container(page)
  return math.tointeger((http.header(page.headers, "x-ms-resource-usage") or ""):match("documentsCount=(%d+)")) or 0
end

---@param reading cosmid.Reading
---@param query cosmid.Query
---@param is_wanted? fun(doc: cosmid.Document): boolean
local function read(reading, query, is_wanted)
  local container, target = reading.container, reading.scan
  local is_counted = reading.kind ~= "full" or reading.job.readings
  feed.each_page(container, query, function(page)
    local next_document, documents = feed.read_page(page, target.sieve)
    for doc in next_document do
      -- Only a document that may move is worth a second read.
      if json.has_wide_number(doc) and (reading.job.watcher or select(2, target.classifier:classify(doc))) then
        doc = container:exact(doc, page)
      end
      if doc and (not is_wanted or is_wanted(doc)) then
        target:visit(doc, 0)
      end
    end
    target:pass_all(documents:take_passed())
    progress.expect(is_counted and 0 or documents_in_container(page))
    progress.advance(math.tointeger(http.header(page.headers, "x-ms-item-count")) or 0)
    is_counted = true
  end)
end

---Between EF 10 and 11, only a marked id can change, so the server can leave the others out.
---@param reading cosmid.Reading
---@return boolean
local function can_filter(reading)
  for _, entity in ipairs(reading.scan.entities) do
    local has_hook = entity.match or entity.transform or entity.id or entity.resolve or entity.computed
    local renames = entity.discriminator and entity.discriminator.fields[2]
    if has_hook or renames or entity.to and entity.to.format.major < 10 then
      return false
    end
  end
  return reading.container.is_indexed and not reading.job.full and reading.job.model.oldest >= 10
end

---Tries an entity's rule on a few of its documents, and counts those that the filter will not fetch.
---@param reading cosmid.Reading
---@param entity cosmid.Entity
---@return boolean agrees
local function sample(reading, entity)
  local discriminator, seen = entity.discriminator, 0
  local query = select_where(reading, discriminator and property({ discriminator.fields[1] }) .. " = @type", {
    ["@type"] = discriminator and discriminator.value,
  })
  query.page_size = SAMPLE_SIZE
  for page in feed.pages(reading.container, query) do
    for doc in feed.read_page(page) do
      local owner, finding = reading.scan.classifier:classify(doc)
      local is_plain = not codec.is_marked(json.get(doc, "id"))
      if finding and owner == entity and (is_plain or reasons.by_code[finding.reason].status == "unmatched") then
        return false
      end
      reading.scan:pass(entity, owner == entity and is_plain and 1 or 0)
      seen = seen + (owner == entity and 1 or 0)
    end
    if seen > 0 then
      return true
    end
  end
  return true
end

---@param reading cosmid.Reading
local function read_everything(reading)
  reading.scan:restart()
  reading.kind = "full"
  read(reading, select_where(reading))
end

---@param reading cosmid.Reading
local function read_what_can_change(reading)
  local agrees = can_filter(reading)
  tasks.each(reading.scan.entities, CONTAINERS_AT_ONCE, function(entity)
    if agrees and not sample(reading, entity) then
      agrees = false
    end
  end)
  if not agrees then
    return read_everything(reading)
  end
  local condition, parameters = id_contains({ "/", "\\", "?", "#", table.unpack(ids.ESCAPE_SEQUENCES) })
  reading.kind = "filtered"
  read(reading, select_where(reading, condition .. ' OR c.id = ""', parameters))
end

---A container that no rule names may have been forgotten, so look in it for what an old EF would have written.
---@param reading cosmid.Reading
local function read_foreign(reading)
  local is_old = reading.job.model.oldest < 9
  local condition, parameters = id_contains(ids.ESCAPE_SEQUENCES)
  reading.kind = "foreign"
  read(
    reading,
    select_where(reading, condition .. (is_old and " OR IS_DEFINED(c.Discriminator)" or ""), parameters),
    function(doc)
      return ids.has_escape_sequence(json.get(doc, "id")) or is_old and json.raw(doc, "Discriminator") ~= nil
    end
  )
end

---@param container cosmid.Container
---@return cosmid.Source
local function source_of(container)
  local function find(next_id, visit)
    repeat
      local wanted = {}
      repeat
        local id = next_id()
        wanted[#wanted + 1] = id
      until not id or #wanted == IDS_PER_QUERY
      if wanted[1] then
        for doc in feed.documents(container, container.is_indexed and container_module.query_for_ids(wanted) or {}) do
          visit(doc, 0)
        end
      end
    until #wanted < IDS_PER_QUERY or not container.is_indexed
  end
  return { find = find }
end

---"Nothing to do" needs a look at every document: the filtered containers of an app that has no finding.
---@param job cosmid.Job
---@param readings cosmid.Reading[]
---@return cosmid.Reading[]
local function unconfirmed(job, readings)
  local app_of, has_work, found = {}, {}, {}
  for _, entity in ipairs(job.model.entities) do
    app_of[entity.name] = entity.app
  end
  for _, reading in ipairs(readings) do
    for _, row in ipairs(findings.entities_with_work(job.run, reading.scan.scope)) do
      has_work[app_of[row.entity]] = true
    end
  end
  for _, reading in ipairs(readings) do
    local is_quiet = false
    for _, entity in ipairs(reading.scan.entities) do
      is_quiet = is_quiet or entity.to ~= nil and not has_work[entity.app]
    end
    found[#found + 1] = reading.kind == "filtered" and is_quiet and reading or nil
  end
  return found
end

---@param job cosmid.Job
---@param db cosmid.Database
---@return table<string, cosmid.Entity[]> entities by container, with none for one that no rule names
local function containers_to_read(job, db)
  local only, containers = job.tenant.entry.container, {}
  for _, entity in ipairs(model.entities_in(job.model, only)) do
    containers[entity.container] = model.entities_in(job.model, entity.container)
  end
  local listed = not only and db:container_names()
  job.tenant.note = not (only or listed) and "This role may not list containers, so only those in the rules were read."
    or nil
  for _, name in ipairs(listed or {}) do
    containers[name] = containers[name] or {}
  end
  return containers
end

---@param job cosmid.Job
return function(job)
  local db, readings = database.open(job.connection), {}
  job.tenant.target = db.account.id
  local containers = containers_to_read(job, db)
  for i, name in ipairs(text.sorted_keys(containers)) do
    local container = db:container(name)
    fit.check(job.model.path, containers[name], container)
    if job.watcher then
      job.watcher:adopt(container)
    end
    readings[i] =
      { job = job, container = container, scan = scan.new(job, container, containers[name], source_of(container)) }
  end
  tasks.each(readings, CONTAINERS_AT_ONCE, function(reading)
    (reading.scan.entities[1] and read_what_can_change or read_foreign)(reading)
  end)
  tasks.each(unconfirmed(job, readings), CONTAINERS_AT_ONCE, read_everything)
  for _, reading in ipairs(readings) do
    local scope, container = reading.scan.scope, reading.container
    scope.rid, scope.rate, scope.session = container.rid, container.pacer.rate, container.session:text()
    reading.scan:finish(reading.kind)
  end
end

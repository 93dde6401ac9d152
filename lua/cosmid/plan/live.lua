-- Plans a tenant that is a live database, reading no more than the rules need.
local codec = require("cosmid.native.codec")
local database = require("cosmid.cosmos.database")
local feed = require("cosmid.cosmos.feed")
local filters = require("cosmid.plan.filters")
local findings = require("cosmid.run.findings")
local fit = require("cosmid.plan.fit")
local fleet = require("cosmid.fleet")
local http = require("cosmid.native.http")
local json = require("cosmid.native.json")
local model = require("cosmid.rules.model")
local progress = require("cosmid.progress")
local queries = require("cosmid.cosmos.queries")
local reasons = require("cosmid.reasons")
local scan = require("cosmid.plan.scan")
local tasks = require("cosmid.tasks")
local tenants = require("cosmid.run.tenants")
local text = require("cosmid.text")

local SAMPLE_SIZE, IDS_PER_QUERY, CONTAINERS_AT_ONCE = 20, 1000, 4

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
    conditions[#conditions + 1] = queries.property(reading.container.partition_key[1].path) .. " IN (@p1, @p2)"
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
  local expects_all = reading.kind == "full" and not reading.job.readings
  ---Only a document that may move, or that is compared with a plan, is worth a second read.
  local function needs_exact(doc)
    return json.has_wide_number(doc) and (reading.job.watcher or select(2, target.classifier:classify(doc)))
  end
  feed.each_page(container, query, function(page)
    local next_document, documents = feed.read_page(page, target.sieve)
    for listed in next_document do
      local doc = listed ---@type cosmid.Document?
      if needs_exact(listed) then
        doc = container:exact(listed, page)
      end
      if doc and (not is_wanted or is_wanted(doc)) then
        target:visit(doc, 0)
      end
    end
    target:pass_all(documents:take_passed())
    if expects_all then
      progress.expect(documents_in_container(page))
      expects_all = false
    end
    progress.advance(math.tointeger(http.header(page.headers, "x-ms-item-count")) or 0)
  end)
end

---Between EF 10 and 11, only a marked id can change, so the server can leave the others out.
---@param reading cosmid.Reading
---@return boolean
local function can_filter(reading)
  for _, entity in ipairs(reading.scan.entities) do
    local has_hook = entity.match or entity.transform or entity.id or entity.resolve or entity.computed
    if has_hook or entity.renames then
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
  local discriminator, has_seen, condition, parameters = entity.discriminator, false, nil, nil
  if discriminator then
    condition, parameters =
      queries.property({ discriminator.fields[1] }) .. " = @type", { ["@type"] = discriminator.value }
  end
  local query = select_where(reading, condition, parameters)
  query.page_size = SAMPLE_SIZE
  for page in feed.pages(reading.container, query) do
    for doc in feed.read_page(page) do
      local owner, finding = reading.scan.classifier:classify(doc)
      if owner == entity then
        local is_plain = not codec.is_marked(json.get(doc, "id"))
        if finding and (is_plain or reasons.by_code[finding.reason].status == "unmatched") then
          return false
        end
        reading.scan:pass(entity, is_plain and 1 or 0)
        has_seen = true
      end
    end
    if has_seen then
      break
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
  reading.kind = "filtered"
  read(reading, select_where(reading, filters.marked()))
end

---A container that no rule names may have been forgotten, so look in it for ids that the migration would change.
---@param reading cosmid.Reading
local function read_foreign(reading)
  local condition, parameters, is_met = filters.foreign(reading.job.model)
  reading.kind = "foreign"
  read(reading, select_where(reading, condition, parameters), is_met)
end

---@param next_id fun(): string?
---@return string[]
local function take_ids(next_id)
  local taken = {}
  for id in next_id do
    table.insert(taken, id)
    if #taken == IDS_PER_QUERY then
      break
    end
  end
  return taken
end

---@param container cosmid.Container
---@return cosmid.Source
local function source_of(container)
  local function find(next_id, visit)
    repeat
      local wanted = take_ids(next_id)
      if not wanted[1] then
        return
      end
      -- Without an index, one read of everything finds them all.
      for doc in feed.documents(container, container.is_indexed and queries.for_ids(wanted) or {}) do
        visit(doc, 0)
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
    for _, entity in ipairs(reading.scan.entities) do
      if reading.kind == "filtered" and entity.to and not has_work[entity.app] then
        table.insert(found, reading)
        break
      end
    end
  end
  return found
end

---@param job cosmid.Job
---@param db cosmid.Database
---@return table<string, cosmid.Entity[]> entities by container, with none for one that no rule names
local function containers_to_read(job, db)
  local entry, containers, is_ruled = job.tenant.entry, {}, {}
  for _, entity in ipairs(model.entities_in(job.model, entry.container)) do
    containers[entity.container] = model.entities_in(job.model, entity.container)
  end
  job.tenant.note = nil
  if entry.container then
    return containers
  end
  local listed = db:container_names()
  if not listed then
    job.tenant.note = "This role may not list containers, so only those in the rules were read."
  end
  for _, name in ipairs(entry.ruled_containers or {}) do
    is_ruled[name] = true
  end
  for _, name in ipairs(listed or {}) do
    if not (containers[name] or is_ruled[name]) then
      containers[name] = {}
    end
  end
  return containers
end

---@param job cosmid.Job
---@param container cosmid.Container
---@param entities cosmid.Entity[]
---@return cosmid.Reading
local function start_reading(job, container, entities)
  fit.check(job.model.path, entities, container)
  local rival = entities[1] and tenants.rival(job.run, job.tenant, container.rid) -- under other credentials
  if rival then
    fleet.refuse_shared(container.name, rival)
  end
  if job.watcher then
    job.watcher:adopt(container)
  end
  local reading = { job = job, container = container, scan = scan.new(job, container, entities, source_of(container)) }
  local scope = reading.scan.scope
  scope.rid, scope.default_ttl, scope.rate = container.rid, container.default_ttl, container.pacer.rate
  if entities[1] then
    tenants.save_scope(job.run, scope) -- at once, so that a rival finds it
  end
  return reading
end

---@param reading cosmid.Reading
local function read_container(reading)
  if reading.scan.entities[1] then
    read_what_can_change(reading)
  else
    read_foreign(reading)
  end
end

---@param job cosmid.Job
return function(job)
  local db, readings = database.open(job.connection), {}
  job.tenant.target = db.account.id
  tenants.save(job.run, job.tenant)
  local containers = containers_to_read(job, db)
  for i, name in ipairs(text.sorted_keys(containers)) do
    readings[i] = start_reading(job, db:container(name), containers[name])
  end
  tasks.each(readings, CONTAINERS_AT_ONCE, read_container)
  tasks.each(unconfirmed(job, readings), CONTAINERS_AT_ONCE, read_everything)
  for _, reading in ipairs(readings) do
    reading.scan.scope.session = reading.container.session:text()
    reading.scan:finish(reading.kind)
  end
end

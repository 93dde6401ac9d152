-- Applies the plan of a tenant that is an export: copies its text, with only the planned documents changed.
local export = require("cosmid.export")
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local json = require("cosmid.native.json")
local moves = require("cosmid.run.moves")
local progress = require("cosmid.progress")
local system = require("cosmid.native.system")
local tenants = require("cosmid.run.tenants")

local LOOK_AROUND = 4096 -- for the comma beside a document

local SQLITE_HEADER = "SQLite format 3\0"

---Some files are too precious to replace, and have no name in the plan to know them by.
---@param tenant cosmid.Tenant
---@param path string
local function refuse_by_content(tenant, path)
  local file <close> = files.open(path)
  if file:read(#SQLITE_HEADER) == SQLITE_HEADER then
    failure.raise("--out %s is a run file or another database. Choose another name", path)
  elseif not tenant.export and system.real_path(path) ~= tenant.output then
    local existing <close> = export.open(path)
    if existing:fingerprint() == tenant.target then
      failure.raise("--out %s holds the plan's own input. Choose another name", path)
    end
  end
end

---@param run cosmid.Run
---@param tenant cosmid.Tenant
---@param out string in a fleet, a folder
---@return string
local function output_path(run, tenant, out)
  if tenant.name ~= "" and tenant.name:find("[/%c]") then
    failure.raise("its name cannot be a file's")
  elseif out == "" or out == "-" then
    failure.raise("--out needs the name of a file, as the result is written whole or not at all")
  end
  local path = out
  if tenant.name ~= "" then
    path = ("%s/%s.%s"):format(out, tenant.name, tenant.entry.file:match("%.(%w+)$") or "json")
  end
  local existing = system.stat(path)
  if not system.stat(files.folder(path)) then
    failure.raise("--out: there is no folder %s", files.folder(path))
  end
  if not existing then
    return path
  end
  local function refuse_if_same(other, what)
    local found = other and system.stat(other)
    if found and found.identity == existing.identity then
      failure.raise("--out %s is the plan's own %s. Choose another name", path, what)
    end
  end
  for _, suffix in ipairs({ "", "-wal", "-shm" }) do
    refuse_if_same(system.real_path(run.path) .. suffix, "run file")
  end
  for _, other in ipairs(tenants.all(run)) do
    refuse_if_same(other.export, "input")
  end
  if not existing.is_regular or path:find("^/dev/std") then
    failure.raise("--out %s is not a regular file", path)
  end
  for rule_file in pairs(tenants.rules(run)) do
    refuse_if_same(rule_file, "rule file")
  end
  refuse_by_content(tenant, path)
  return failure.check(system.real_path(path)) -- a link stays one
end

---Widens a document's place to take in the comma or line break that would be left over without it.
---@param input cosmid.Export
---@param copied integer nothing before this offset can be taken
---@param from integer
---@param to integer
---@return integer from
---@return integer to
local function with_separator(input, copied, from, to)
  local reach = LOOK_AROUND
  local before, after
  repeat -- until both sides show where their white space ends
    before, after = input:slice(math.max(copied, from - reach), from), input:slice(to, to + reach)
    local sees_start = #before < reach or before:find("%S")
    local sees_end = #after < reach or after:find("[^%s,]")
    reach = reach * 2
  until sees_start and sees_end
  local comma = before:reverse():match("^%s*,")
  if comma then
    return from - #comma, to
  end
  return from, to + #after:match("^%s*,?%s*")
end

---@param input cosmid.Export
---@param next_edit fun(): table?
---@param file file*
local function copy_with_edits(input, next_edit, file)
  local copied = input.start
  local function copy_to(offset)
    for block in input:blocks(copied, offset) do
      files.write(file, block)
    end
  end
  for edit in next_edit do
    local from, to = edit.position, edit.position + edit.size
    if not edit.body then
      from, to = with_separator(input, copied, from, to)
    end
    copy_to(from)
    if edit.body then
      local doc = json.parse(edit.body)
      files.write(
        file,
        json.get(doc, "id") == edit.new_id and edit.body or json.splice(doc, { "id", json.quote(edit.new_id) })
      )
      progress.advance(1)
      progress.tick()
    end
    copied = to
    failure.check(not system.was_interrupted(), "interrupted")
  end
  copy_to(input.size)
end

---@param run cosmid.Run
---@param tenant cosmid.Tenant
---@param out string
return function(run, tenant, out)
  local path, scope = output_path(run, tenant, out), tenants.scopes(run, tenant)[1]
  local input <close> = tenant.export and export.open(tenant.export)
    or export.from_blocks("the input", tenants.input(run, tenant))
  files.publish(path, function(file)
    local problem = failure.attempt(copy_with_edits, input, moves.in_file_order(run, scope), file)
    if input:fingerprint() ~= tenant.target then -- checked afterwards, so that a change in mid-copy shows too
      failure.raise("%s has changed since the plan was made. Plan again", input.name)
    end
    failure.check(not problem, problem)
  end)
  moves.mark_all_moved(run, scope)
  tenant.output = system.real_path(path)
end

-- A run's tenants, with their rules, entities and scopes. A single source is one tenant with no name.
local document = require("cosmid.document")
local outlook = require("cosmid.ef.outlook")
local schema = require("cosmid.run.schema")

local tenants = {}

---@class cosmid.Tenant
---@field tenant integer
---@field name string
---@field entry cosmid.Entry
---@field is_planned boolean
---@field target? string
---@field export? string
---@field output? string
---@field note? string
---@field error? string

---@class cosmid.Scope
---@field scope integer
---@field tenant integer
---@field container? string
---@field rid? string
---@field default_ttl? integer
---@field scan? "full"|"filtered"|"foreign"
---@field rate? number
---@field session? string

---@param run cosmid.Run
---@param entry cosmid.Entry
---@param entities cosmid.Entity[]
function tenants.add(run, entry, entities)
  local _, tenant = run.db:run("INSERT INTO tenants (name, entry) VALUES (?, ?)", entry.name, document.text(entry))
  for _, entity in ipairs(entities) do
    local sql = "INSERT INTO entities (tenant, name, container, app, policy, outlook) VALUES (?, ?, ?, ?, ?, ?)"
    run.db:run(sql, tenant, entity.name, entity.container, entity.app, entity.policy, document.text(outlook.of(entity)))
  end
end

---@param run cosmid.Run
---@return cosmid.Tenant[]
function tenants.all(run)
  local rows = run.db:all("SELECT * FROM tenants ORDER BY tenant")
  for _, row in ipairs(rows) do
    row.entry, row.is_planned = document.to_table(document.parse(row.entry)), row.is_planned == 1
  end
  return rows
end

---@param run cosmid.Run
---@param tenant cosmid.Tenant
function tenants.save(run, tenant)
  local sql =
    "UPDATE tenants SET is_planned = ?, target = ?, export = ?, output = ?, note = ?, error = ? WHERE tenant = ?"
  run.db:run(
    sql,
    tenant.is_planned,
    tenant.target,
    tenant.export,
    tenant.output,
    tenant.note,
    tenant.error,
    tenant.tenant
  )
end

---@param run cosmid.Run
---@param tenant cosmid.Tenant
---@param container? string
---@return cosmid.Scope
function tenants.add_scope(run, tenant, container)
  local _, scope = run.db:run("INSERT INTO scopes (tenant, container) VALUES (?, ?)", tenant.tenant, container)
  if scope > 1 then
    run.db:script(schema.SCOPE_INDEX)
  end
  return { scope = scope, tenant = tenant.tenant, container = container }
end

---@param run cosmid.Run
---@param scope cosmid.Scope
function tenants.save_scope(run, scope)
  local sql = "UPDATE scopes SET rid = ?, default_ttl = ?, scan = ?, rate = ?, session = ? WHERE scope = ?"
  run.db:run(sql, scope.rid, scope.default_ttl, scope.scan, scope.rate, scope.session, scope.scope)
end

---@param run cosmid.Run
---@param tenant cosmid.Tenant
---@return cosmid.Scope[]
function tenants.scopes(run, tenant)
  return run.db:all("SELECT * FROM scopes WHERE tenant = ? ORDER BY container", tenant.tenant)
end

---The other tenant, if any, that has rules for the same container of the same account.
---@param run cosmid.Run
---@param tenant cosmid.Tenant
---@param rid string the container's
---@return string? name
function tenants.rival(run, tenant, rid)
  local sql = [[
    SELECT name FROM scopes JOIN tenants USING (tenant)
    WHERE rid = ? AND target = ? AND tenant != ? AND scan IS NOT 'foreign']]
  local row = run.db:one(sql, rid, tenant.target, tenant.tenant)
  return row and row.name
end

---@param run cosmid.Run
---@param tenant cosmid.Tenant
---@param entity string
---@param count integer
function tenants.set_passed(run, tenant, entity, count)
  run.db:run("UPDATE entities SET passed = ? WHERE tenant = ? AND name = ?", count, tenant.tenant, entity)
end

---@param run cosmid.Run
---@param scope cosmid.Scope
function tenants.clear_scope(run, scope)
  run.db:run("DELETE FROM bodies WHERE document IN (SELECT document FROM documents WHERE scope = ?)", scope.scope)
  run.db:run("DELETE FROM documents WHERE scope = ?", scope.scope)
end

---How many documents a tenant that is one scope has, once its twins are merged.
---@param run cosmid.Run
---@param scope cosmid.Scope
---@return integer
function tenants.documents_after(run, scope)
  local sql = [[
    SELECT (SELECT sum(passed) FROM entities WHERE tenant = ?)
      + (SELECT count(*) FROM documents WHERE scope = ? AND reason != 'merge') count]]
  return run.db:one(sql, scope.tenant, scope.scope).count
end

---Forgets what an unfinished plan found in a tenant.
---@param run cosmid.Run
---@param tenant cosmid.Tenant
function tenants.clear(run, tenant)
  for _, scope in ipairs(tenants.scopes(run, tenant)) do
    tenants.clear_scope(run, scope)
  end
  run.db:run("DELETE FROM scopes WHERE tenant = ?", tenant.tenant)
  run.db:run("DELETE FROM input WHERE tenant = ?", tenant.tenant)
  run.db:run("UPDATE entities SET passed = 0 WHERE tenant = ?", tenant.tenant)
end

---@param run cosmid.Run
---@param sources cosmid.Sources
function tenants.save_rules(run, sources)
  for path, source in pairs(sources) do
    run.db:run("INSERT OR IGNORE INTO rule_files VALUES (?, ?)", path, source)
  end
end

---@param run cosmid.Run
---@return cosmid.Sources
function tenants.rules(run)
  local sources = {}
  for _, row in ipairs(run.db:all("SELECT path, source FROM rule_files")) do
    sources[row.path] = row.source
  end
  return sources
end

---@param run cosmid.Run
---@param tenant cosmid.Tenant
---@param next_block fun(): string?
function tenants.save_input(run, tenant, next_block)
  for block in next_block do
    run.db:run("INSERT INTO input (tenant, bytes) VALUES (?, CAST(? AS BLOB))", tenant.tenant, block)
  end
end

---@param run cosmid.Run
---@param tenant cosmid.Tenant
---@return fun(): string?
function tenants.input(run, tenant)
  local sql = "SELECT block, bytes FROM input WHERE block > ? AND tenant = ? ORDER BY block LIMIT 1"
  local next_row = run:rows("block", sql, tenant.tenant)
  return function()
    local row = next_row()
    return row and row.bytes
  end
end

return tenants

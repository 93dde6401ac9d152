-- What a plan found: one row for each document that is not plainly ok.
local failure = require("cosmid.failure")
local reasons = require("cosmid.reasons")

local findings = {}

---@class cosmid.Row
---@field document integer
---@field scope integer
---@field container? string
---@field entity? string
---@field partition_key? string
---@field id string
---@field position integer
---@field size integer
---@field status string
---@field reason string
---@field new_id? string
---@field wave integer
---@field state? string
---@field etag? string
---@field problem? string

-- A live scan can meet a document twice if it is written meanwhile. The later one stands.
local INSERT = [[
  INSERT OR REPLACE INTO documents
    (scope, container, entity, partition_key, id, position, size, status, reason, detail, new_id, state)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)]]

---@param run cosmid.Run
---@param scope cosmid.Scope
---@param entity? cosmid.Entity
---@param key? string
---@param id? string
---@param position integer
---@param size integer
---@param finding cosmid.Finding
---@return integer document
function findings.add(run, scope, entity, key, id, position, size, finding)
  local status = reasons.by_code[finding.reason].status
  -- stylua: ignore
  local _, document = run.db:run(
    INSERT, scope.scope, scope.container or entity and entity.container, entity and entity.name, key, id, position,
    size, status, finding.reason, finding.detail, finding.new_id, status == "rewrite" and "planned" or nil
  )
  return document
end

---@param run cosmid.Run
---@param document integer
---@param doc cosmid.Document
---@param finding cosmid.Finding
function findings.add_bodies(run, document, doc, finding)
  local sql = "INSERT OR REPLACE INTO bodies (document, old, new, is_transformed, expires_at) VALUES (?, ?, ?, ?, ?)"
  run.db:run(sql, document, doc, finding.new_body, finding.is_transformed, finding.expires_at)
end

---@param run cosmid.Run
---@param document integer
---@param reason string
---@param detail? string
function findings.change(run, document, reason, detail)
  local status = reasons.by_code[reason].status
  local sql = "UPDATE documents SET status = ?, reason = ?, detail = ?, state = ? WHERE document = ?"
  run.db:run(sql, status, reason, detail, status == "rewrite" and "planned" or nil, document)
end

---@class cosmid.Bodies
---@field old string
---@field new? string
---@field is_transformed? boolean
---@field expires_at? integer
---@field twin? string
---@field twin_position? integer

local DAMAGED = "%s is damaged: a document's body is missing. That happens if a file is copied over one that a killed "
  .. "command left. Plan again"

---@param run cosmid.Run
---@param document integer
---@return cosmid.Bodies
function findings.bodies(run, document)
  local sql = "SELECT old, new, is_transformed, expires_at, twin, twin_position FROM bodies WHERE document = ?"
  local row = run.db:one(sql, document) or failure.raise_fatal(DAMAGED, run.path)
  if row.is_transformed then
    row.is_transformed = row.is_transformed == 1
  end
  return row
end

---@param run cosmid.Run
---@param document integer
---@param bodies cosmid.Bodies
function findings.save_bodies(run, document, bodies)
  local sql = "INSERT OR REPLACE INTO bodies VALUES (?, ?, ?, ?, ?, ?, ?)"
  run.db:run(
    sql,
    document,
    bodies.old,
    bodies.new,
    bodies.is_transformed,
    bodies.expires_at,
    bodies.twin,
    bodies.twin_position
  )
end

-- An export's unclaimed document may be from any container, and its partition key may be unknown.
local SAME_PLACE = [[
  (holder.partition_key IS NULL OR holder.partition_key = mover.partition_key)
  AND (holder.container IS NULL OR holder.container = mover.container)]]

local WANTED_IDS = [[
  SELECT DISTINCT mover.new_id FROM documents mover INDEXED BY documents_by_new_id
  WHERE mover.scope = ?2 AND mover.new_id > ?1 AND mover.new_id IS NOT NULL AND mover.new_id != mover.id
    AND (?3 OR EXISTS (
      SELECT 1 FROM documents holder INDEXED BY documents_by_id
      WHERE holder.scope = ?2 AND holder.id = mover.new_id AND ]] .. SAME_PLACE .. [[))
  ORDER BY mover.new_id LIMIT 1000]]

---Iterates over the new ids that a listed document holds or, with `all`, over all of them.
---@param run cosmid.Run
---@param scope cosmid.Scope
---@param all boolean
---@return fun(): { new_id: string }?
function findings.wanted_ids(run, scope, all)
  return run:rows("new_id", WANTED_IDS, scope.scope, all)
end

local WANTING = "SELECT * FROM documents INDEXED BY documents_by_new_id WHERE scope = ?1 AND new_id = ?2 AND id != ?2"
local WANTING_ANYWHERE, WANTING_IN_PARTITION = WANTING .. " LIMIT 1", WANTING .. " AND partition_key = ?3"

---@param run cosmid.Run
---@param scope cosmid.Scope
---@param id string
---@return boolean
function findings.is_wanted(run, scope, id)
  return run.db:one(WANTING_ANYWHERE, scope.scope, id) ~= nil
end

---The rows that want to move to an id.
---@param run cosmid.Run
---@param scope cosmid.Scope
---@param id string
---@param key? string none stands for any partition
---@return cosmid.Row[]
function findings.wanting(run, scope, id, key)
  return run.db:all(key and WANTING_IN_PARTITION or WANTING, scope.scope, id, key)
end

---@param run cosmid.Run
---@param scope cosmid.Scope
---@param id string
---@param key? string
---@param position integer
---@return cosmid.Row?
function findings.at(run, scope, id, key, position)
  local sql = [[
    SELECT * FROM documents INDEXED BY documents_by_id
    WHERE scope = ? AND id = ? AND partition_key IS ? AND position = ?]]
  return run.db:one(sql, scope.scope, id, key, position)
end

local MARK_CONTESTED = [[
  WITH shared AS (
    SELECT new_id FROM documents INDEXED BY documents_by_new_id
    WHERE scope = ?1 AND new_id IS NOT NULL GROUP BY new_id HAVING count(*) > 1
  ), rivals AS (
    SELECT document, count(*) OVER (PARTITION BY new_id, container, partition_key) count
    FROM documents INDEXED BY documents_by_new_id
    WHERE scope = ?1 AND new_id IN shared AND status != 'ok'
  )
  UPDATE documents SET status = 'conflict', reason = 'contested', detail = NULL, state = NULL
  WHERE document IN (SELECT document FROM rivals WHERE count > 1) AND status != 'conflict']]

---Makes conflicts of the documents that want the same id as another.
---@param run cosmid.Run
---@param scope cosmid.Scope
function findings.mark_contested(run, scope)
  run.db:run(MARK_CONTESTED, scope.scope)
end

---@param run cosmid.Run
---@param document integer
---@return string
function findings.status(run, document)
  return run.db:one("SELECT status FROM documents WHERE document = ?", document).status
end

---@param run cosmid.Run
---@param document integer
---@param wave integer
function findings.set_wave(run, document, wave)
  run.db:run("UPDATE documents SET wave = ? WHERE document = ?", wave, document)
end

---The entities that have a document that is not ok.
---@param run cosmid.Run
---@param scope cosmid.Scope
---@return { entity: string }[]
function findings.entities_with_work(run, scope)
  return run.db:all(
    "SELECT DISTINCT entity FROM documents WHERE scope = ? AND status != 'ok' AND entity NOT NULL",
    scope.scope
  )
end

return findings

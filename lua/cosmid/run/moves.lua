-- How far each move has got.
--
--   planned -> moving -> moved -> reverting -> reverted      gone: another writer deleted the document
--
-- `moving` and `reverting` record an intent: the write may or may not have happened.
local partition = require("cosmid.partition")

local moves = {}

---@class cosmid.Move: cosmid.Row
---@field partition_key string
---@field new_id string
---@field bodies cosmid.Bodies
---@field was_sent? boolean whether a write of ours may have carried it out
---@field is_stale? boolean it must be read again before its intent is recorded
---@field problem_detail? string
---@field strikes? integer

-- `+scope` keeps SQLite on the primary key, which reads the table in order.
local IN_STATES = "+scope = ?2 AND state IN (?3, ?4)"

---@class cosmid.Wave
---@field wave integer
---@field first integer
---@field last integer
---@field count integer

---@param run cosmid.Run
---@param scope cosmid.Scope
---@param states string[] one or two
---@return cosmid.Wave[]
function moves.waves(run, scope, states)
  local sql = [[
    SELECT wave, min(document) first, max(document) last, count(*) count FROM documents
    WHERE scope = ? AND state IN (?, ?) GROUP BY wave ORDER BY wave]]
  return run.db:all(sql, scope.scope, states[1], states[2])
end

---The next moves of a wave.
---@param run cosmid.Run
---@param scope cosmid.Scope
---@param states string[]
---@param wave cosmid.Wave
---@param after integer a document
---@param limit integer
---@return cosmid.Move[]
function moves.after(run, scope, states, wave, after, limit)
  local sql = [[
    SELECT document, partition_key, id, new_id, size, state, etag, problem FROM documents
    WHERE document > ?1 AND document <= ?5 AND wave = ?6 AND ]] .. IN_STATES .. " ORDER BY document LIMIT ?7"
  return run.db:all(sql, after, scope.scope, states[1], states[2], wave.last, wave.wave, limit)
end

---@param run cosmid.Run
---@param move cosmid.Move
---@param state string
function moves.set_state(run, move, state)
  run.db:run("UPDATE documents SET state = ? WHERE document = ?", state, move.document)
end

---@param run cosmid.Run
---@param move cosmid.Move
---@param state string
---@param etag? string
---@param problem? string
---@param detail? string
function moves.record(run, move, state, etag, problem, detail)
  local sql = "UPDATE documents SET state = ?, etag = ?, problem = ?, problem_detail = ? WHERE document = ?"
  run.db:run(sql, state, etag, problem, detail, move.document)
end

---Forgets why moves could not be made in the other direction.
---@param run cosmid.Run
---@param scope cosmid.Scope
---@param states string[]
function moves.clear_problems(run, scope, states)
  local sql = [[
    UPDATE documents SET problem = NULL, problem_detail = NULL
    WHERE scope = ? AND problem NOT NULL AND state IN (?, ?)]]
  run.db:run(sql, scope.scope, states[1], states[2])
end

---Puts in doubt the moves that revert left with this problem.
---@param run cosmid.Run
---@param scope cosmid.Scope
---@param detail string
function moves.doubt(run, scope, detail)
  local sql = "UPDATE documents SET state = 'moving' WHERE problem_detail = ? AND scope = ? AND state = 'moved'"
  run.db:run(sql, detail, scope.scope)
end

---@param run cosmid.Run
---@param readings string[] of a partition key's first level
---@return boolean whether any move is there
function moves.has_partition(run, readings)
  local sql =
    "SELECT document, partition_key FROM documents WHERE document > ? AND state NOT NULL ORDER BY 1 LIMIT 1000"
  for row in run:rows("document", sql) do
    if partition.starts_with(row.partition_key, readings) then
      return true
    end
  end
  return false
end

---Which of `#` and `?` the ids of a scope's moves hold.
---@param run cosmid.Run
---@param scope cosmid.Scope
---@return string
function moves.special_characters(run, scope)
  local sql = [[
    SELECT max(instr(id || new_id, '#')) hash, max(instr(id || new_id, '?')) question
    FROM documents WHERE scope = ? AND state NOT NULL]]
  local found = run.db:one(sql, scope.scope)
  return ((found.hash or 0) > 0 and "#" or "") .. ((found.question or 0) > 0 and "?" or "")
end

---Iterates over what changes in an export, in the file's order. A merge takes the twin's place and removes the other.
---@param run cosmid.Run
---@param scope cosmid.Scope
---@return fun(): { position: integer, size: integer, new_id: string?, body: string? }?
function moves.in_file_order(run, scope)
  run.db:script(
    "DROP TABLE IF EXISTS temp.edits; CREATE TEMP TABLE edits (position INTEGER PRIMARY KEY, size, document)"
  )
  run.db:run(
    [[
    INSERT INTO temp.edits
    SELECT position, size, iif(reason = 'merge', NULL, document) FROM documents WHERE scope = ?1 AND status = 'rewrite'
    UNION ALL
    SELECT twin_position, length(CAST(twin AS BLOB)), document FROM documents JOIN bodies USING (document)
    WHERE scope = ?1 AND reason = 'merge']],
    scope.scope
  )
  return run:rows(
    "position",
    [[
    SELECT edits.position, edits.size, new_id, coalesce(new, old) body
    FROM temp.edits LEFT JOIN documents USING (document) LEFT JOIN bodies USING (document)
    WHERE edits.position > ? ORDER BY edits.position LIMIT 8]]
  )
end

---@param run cosmid.Run
---@param scope cosmid.Scope
function moves.mark_all_moved(run, scope)
  run.db:run("UPDATE documents SET state = 'moved' WHERE scope = ? AND status = 'rewrite'", scope.scope)
end

return moves

-- Finds a run's moves by where their documents are, for one process. The run file itself is not changed.
local places = {}

local CREATE = [[
  CREATE TEMP TABLE IF NOT EXISTS places (
    scope, side, id, partition_key, document, PRIMARY KEY (scope, side, id, partition_key)
  ) WITHOUT ROWID;
  CREATE TEMP TABLE IF NOT EXISTS seen (document INTEGER PRIMARY KEY);]]

local FILL = [[
  INSERT OR IGNORE INTO temp.places
  SELECT scope, ?1, iif(?1 = 'old', id, new_id), partition_key, document FROM documents
  WHERE state NOT NULL ORDER BY 1, 3, 4]]

local FIND = [[
  SELECT document, state, reason, etag, problem, problem_detail FROM temp.places CROSS JOIN documents USING (document)
  WHERE places.scope = ? AND side = ? AND places.id = ? AND places.partition_key = ?]]

local UNSEEN = [[
  SELECT * FROM documents WHERE document > ? AND scope = ? AND state = 'moved' AND document NOT IN temp.seen
  ORDER BY document LIMIT 1000]]

---Makes the ids of one side findable.
---@param run cosmid.Run
---@param side "old"|"new"
function places.list(run, side)
  run.db:script(CREATE)
  run.db:run(FILL, side)
end

---The move that has this as its old or new id.
---@param run cosmid.Run
---@param scope cosmid.Scope
---@param side "old"|"new"
---@param id string
---@param key? string
---@return cosmid.Move?
function places.find(run, scope, side, id, key)
  return run.db:one(FIND, scope.scope, side, id, key)
end

---Notes that a moved document is where it should be.
---@param run cosmid.Run
---@param move cosmid.Move
function places.mark_seen(run, move)
  run.db:run("INSERT OR IGNORE INTO temp.seen VALUES (?)", move.document)
end

---@param run cosmid.Run
---@param scope cosmid.Scope
---@return fun(): cosmid.Row?
function places.unseen(run, scope)
  return run:rows("document", UNSEEN, scope.scope)
end

return places

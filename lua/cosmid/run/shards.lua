-- Copies of one run file, each of which moves a share of the logical partitions.
local failure = require("cosmid.failure")
local run_file = require("cosmid.run.file")
local system = require("cosmid.native.system")

local shards = {}

---@param run cosmid.Run
---@param shard { index: integer, count: integer }
---@param is_done boolean
function shards.record(run, shard, is_done)
  run.db:run("INSERT OR REPLACE INTO shards VALUES (?, ?, ?)", shard.index, shard.count, is_done)
end

---@param run cosmid.Run
---@return { count: integer, done: integer[], unfinished: integer[], missing: integer[] }?
function shards.progress(run)
  local rows = run.db:all("SELECT * FROM shards WHERE shards = (SELECT max(shards) FROM shards)")
  if not rows[1] then
    return nil
  end
  local found, kinds = { count = rows[1].shards, done = {}, unfinished = {}, missing = {} }, {}
  for _, row in ipairs(rows) do
    kinds[row.shard] = row.is_done == 1 and "done" or "unfinished"
  end
  for shard = 1, found.count do
    table.insert(found[kinds[shard] or "missing"], shard)
  end
  return found
end

local COPY = [[
  INSERT INTO settings SELECT * FROM copy.settings; INSERT INTO tenants SELECT * FROM copy.tenants;
  INSERT INTO entities SELECT * FROM copy.entities; INSERT INTO scopes SELECT * FROM copy.scopes;
  INSERT INTO documents SELECT * FROM copy.documents;]]

-- Each document takes the state of the copy that has moved it furthest.
local ADD = [[
  WITH ranks (state, rank) AS (
    VALUES ('planned', 0), ('reverted', 1), ('moving', 2), ('reverting', 3), ('gone', 4), ('moved', 5))
  UPDATE documents SET state = theirs.state, problem = theirs.problem, problem_detail = theirs.problem_detail
  FROM copy.documents theirs JOIN ranks USING (state)
  WHERE theirs.document = documents.document AND (ranks.rank, theirs.problem NOT NULL)
    > ((SELECT rank FROM ranks ours WHERE ours.state = documents.state), documents.problem NOT NULL);
  UPDATE tenants SET error = theirs.error FROM copy.tenants theirs
  WHERE theirs.tenant = tenants.tenant AND theirs.error NOT NULL;
  INSERT INTO shards SELECT * FROM copy.shards WHERE true
  ON CONFLICT (shard, shards) DO UPDATE SET is_done = max(is_done, excluded.is_done);]]

---Copies of an unfinished plan that were each planned further number their documents differently.
---@param run cosmid.Run
---@return string
local function plan_of(run)
  local row = run.db:one("SELECT total(1.0 * scope * document * size) mark, total(size) size FROM documents")
  local planned = run.db:one("SELECT count(*) count FROM tenants WHERE is_planned").count
  return ("%s %d %a %a"):format(run:get("id"), planned, row.mark, row.size)
end

---Adds the copies up in a temporary run, which has no bodies.
---@param paths string[]
---@return cosmid.Run
function shards.merge(paths)
  local sum = run_file.temporary()
  for i, path in ipairs(paths) do
    local copy <close> = run_file.open(path, "read")
    if i > 1 and plan_of(copy) ~= plan_of(sum) then
      failure.raise("%s and %s are not copies of one plan. Report on them one at a time", paths[1], path)
    end
    sum.db:script("COMMIT")
    sum.db:run("ATTACH ? AS copy", system.real_path(path))
    sum.db:script("BEGIN;" .. (i == 1 and COPY or "") .. ADD .. "COMMIT; DETACH copy; BEGIN")
  end
  return sum
end

return shards

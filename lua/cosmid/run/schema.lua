-- The layout of a run file. docs/run-file.md describes it for those who query it.
local schema = {}

schema.APPLICATION_ID = 0x434F534D -- "COSM"
schema.VERSION = 1

schema.TABLES = [[
CREATE TABLE settings (name TEXT PRIMARY KEY, value);
CREATE TABLE rule_files (path TEXT PRIMARY KEY, source TEXT NOT NULL);

CREATE TABLE tenants (
  tenant INTEGER PRIMARY KEY,
  name TEXT NOT NULL,        -- empty for a single source
  entry TEXT NOT NULL,       -- JSON: where it is, its rules and its params
  is_planned INTEGER NOT NULL DEFAULT 0,
  target TEXT,               -- the account's id, or the export's fingerprint
  export TEXT,               -- where the export is; NULL if `input` has it
  output TEXT,               -- the export that apply wrote
  note TEXT,
  error TEXT                 -- why its last plan, apply or revert stopped
);

-- An export that came through a pipe.
CREATE TABLE input (block INTEGER PRIMARY KEY, tenant INTEGER NOT NULL, bytes BLOB NOT NULL);

CREATE TABLE entities (
  tenant INTEGER NOT NULL,
  name TEXT NOT NULL,
  container TEXT NOT NULL,
  app TEXT NOT NULL,
  policy TEXT NOT NULL,
  outlook TEXT NOT NULL,     -- JSON
  passed INTEGER NOT NULL DEFAULT 0, -- documents that are ok and have no row in `documents`
  PRIMARY KEY (tenant, name)
);

-- What is read as one: a live container, or a whole export.
CREATE TABLE scopes (
  scope INTEGER PRIMARY KEY,
  tenant INTEGER NOT NULL,
  container TEXT,
  rid TEXT,
  default_ttl INTEGER,       -- the container's, when it was planned
  scan TEXT,                 -- full, filtered, or foreign for a container that no rule names
  rate REAL,                 -- the budget in request units a second, if one is known
  session TEXT
);

CREATE TABLE documents (
  document INTEGER PRIMARY KEY,
  scope INTEGER NOT NULL,
  container TEXT,
  entity TEXT,
  partition_key TEXT,
  id TEXT,
  position INTEGER NOT NULL, -- its offset in an export; 0 in a live container
  size INTEGER NOT NULL,
  status TEXT NOT NULL,
  reason TEXT NOT NULL,
  detail TEXT,
  new_id TEXT,
  wave INTEGER NOT NULL DEFAULT 0, -- moves go in this order, so that each finds its new id free
  state TEXT,                -- planned, moving, moved, reverting, reverted or gone
  etag TEXT,                 -- that of our last write, unless another came before we saw it
  problem TEXT,              -- a reason: why apply or revert could not go on with it
  problem_detail TEXT
);

-- Apart from `documents`, so that a change of state rewrites few pages.
CREATE TABLE bodies (
  document INTEGER PRIMARY KEY,
  old TEXT NOT NULL,         -- as it was read
  new TEXT,                  -- as it will be, if more than its id changes
  is_transformed INTEGER,    -- by a hook
  expires_at INTEGER,        -- for ttl = "preserve"
  twin TEXT,                 -- the document that it is merged with, as it was read
  twin_position INTEGER
);

CREATE TABLE shards (
  shard INTEGER NOT NULL,
  shards INTEGER NOT NULL,
  is_done INTEGER NOT NULL,
  PRIMARY KEY (shard, shards)
);
]]

-- Of no use until a run has a second scope.
schema.SCOPE_INDEX = "CREATE INDEX IF NOT EXISTS documents_by_scope ON documents (scope)"

-- For finding conflicts. A run gets them when it first needs them.
schema.INDEXES = [[
CREATE UNIQUE INDEX IF NOT EXISTS documents_by_id ON documents (scope, id, partition_key, position);
CREATE INDEX IF NOT EXISTS documents_by_new_id ON documents (scope, new_id, partition_key) WHERE new_id IS NOT NULL;
]]

return schema

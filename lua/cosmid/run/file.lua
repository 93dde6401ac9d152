-- A run file: a SQLite database that one process at a time may change. Every change waits for `commit`.
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local schema = require("cosmid.run.schema")
local sqlite = require("cosmid.native.sqlite")
local system = require("cosmid.native.system")

local run_file = {}

---@class cosmid.Run
---@field db cosmid.native.Database for the modules under cosmid.run
---@field path? string none for a temporary one
---@field package lock? file*
---@field package uses_log? boolean
local Run = {}
Run.__index = Run

---@param path? string
---@param lock? file*
---@return cosmid.Run
local function connect(path, lock)
  local function on_error(message)
    local hint = (message:find("full") or message:find("I/O")) and ". Free some disk space, and run the command again"
      or ""
    if message:find("not a database") then
      failure.raise_fatal("%s is not a cosmid run file", path)
    end
    failure.raise_fatal("%s: %s%s", path or "the temporary run file", message, hint)
  end
  -- The empty name is SQLite's temporary database, which reaches the disk only if it outgrows the cache.
  local name = path and failure.check(system.real_path(path)) or ""
  local self = setmetatable({ path = path, lock = lock, db = sqlite.open(name, on_error) }, Run)
  self.db:script("PRAGMA page_size = 16384; PRAGMA cache_size = -8000; PRAGMA temp.cache_size = -3000")
  self.db:script("PRAGMA synchronous = EXTRA; PRAGMA trusted_schema = OFF; PRAGMA secure_delete = OFF")
  return self
end

---@param path string
---@return file*
local function lock_file(path)
  local file = files.open(path)
  if not system.lock(file) then
    file:close()
    failure.raise("%s is in use by another cosmid process", path)
  end
  return file
end

---@package
function Run:create_tables()
  local stamp = ("PRAGMA application_id = %d; PRAGMA user_version = %d;"):format(schema.APPLICATION_ID, schema.VERSION)
  self.db:script("BEGIN;" .. stamp .. schema.TABLES)
end

function Run:create_indexes()
  self.db:script(schema.INDEXES)
end

---@package
function Run:check_format()
  local version = self.db:one("PRAGMA user_version").user_version
  if self.db:one("PRAGMA application_id").application_id ~= schema.APPLICATION_ID then
    failure.raise("%s is not a cosmid run file", self.path)
  elseif version > schema.VERSION then
    local message = "%s has run file format %d, from a newer cosmid. This one (%s) reads format %d: upgrade it"
    failure.raise(message, self.path, version, system.version, schema.VERSION)
  end
end

---@return cosmid.Run
function run_file.temporary()
  local self = connect()
  self.db:script("PRAGMA journal_mode = OFF")
  self:create_tables()
  return self
end

---Creates a run file, or opens the one that is there.
---@param path string
---@return cosmid.Run run
---@return boolean is_new
function run_file.for_planning(path)
  local is_created, problem = system.create_private(path)
  local found = system.stat(path) or failure.raise("%s", problem)
  if not found.is_regular then
    failure.raise("%s is not a regular file", path)
  end
  local self = connect(path, lock_file(path))
  -- A plan that was killed before its first commit leaves a private, empty file.
  local is_new = is_created or found.is_private and self.db:one("PRAGMA page_count").page_count == 0
  if is_new then
    self:create_tables()
  elseif failure.attempt(self.check_format, self) or self.db:one("PRAGMA page_count").page_count == 0 then
    self:close()
    failure.raise("%s exists, and plan never overwrites a file. Choose another name", path)
  else
    self.db:script("BEGIN")
  end
  return self, is_new
end

---@param path string
---@param mode "read"|"lock"|"write" "lock" reads, and keeps writers out
---@return cosmid.Run
function run_file.open(path, mode)
  local self = connect(path, mode ~= "read" and lock_file(path) or nil)
  self:check_format()
  if mode == "write" then
    self.db:script("PRAGMA journal_mode = WAL") -- lets `report` read meanwhile
    self.uses_log = true
  end
  self.db:script("BEGIN")
  return self
end

---Makes all changes so far durable.
function Run:commit()
  if not self.db:in_transaction() then -- SQLite rolls back by itself after some errors
    failure.raise_fatal("%s could not be written. Free some disk space, and run the command again", self.path)
  end
  self.db:script("COMMIT; BEGIN")
end

---Drops what is not committed.
function Run:close()
  if self.uses_log then
    pcall(self.db.script, self.db, "ROLLBACK")
    -- Leave one file that is whole by itself. If a reader is in the way, the log stays, which is as good.
    pcall(self.db.script, self.db, "PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
  end
  self.db:close()
  if self.lock then
    self.lock:close() -- last, since closing any descriptor of the file drops SQLite's own locks
  end
  self.uses_log, self.lock = nil, nil
end

Run.__close = Run.close

---@param name string
---@return any
function Run:get(name)
  local row = self.db:one("SELECT value FROM settings WHERE name = ?", name)
  return row and row.value
end

---@param name string
---@param value any
function Run:set(name, value)
  self.db:run("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)
end

---Iterates over rows in pages, so that the table may change and tasks may switch meanwhile.
---@param key string a column that the query returns in rising order
---@param sql string its first parameter is the last key seen, and it has a LIMIT
---@param ... any the other parameters
---@return fun(): table?
function Run:rows(key, sql, ...)
  local arguments, page, at, last = table.pack(...), {}, 0, -1
  return function()
    if at == #page then
      page, at = self.db:all(sql, last, table.unpack(arguments, 1, arguments.n)), 0
    end
    local row = page[at + 1]
    if row then
      at, last = at + 1, row[key]
    end
    return row
  end
end

return run_file

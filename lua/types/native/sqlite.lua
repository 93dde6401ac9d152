---@meta cosmid.native.sqlite
-- A connection that prepares each SQL text once. No cursor outlives a call.

---@class cosmid.native.sqlite
local sqlite = {}

---A boolean is bound as 0 or 1, and a document as its original text.
---@alias cosmid.native.Bindable string|number|boolean|cosmid.Document|nil

---@class cosmid.native.Database
local Database = {}

---Runs any number of statements, which take no parameters.
---@param sql string
function Database:script(sql) end

---@param sql string
---@param ... cosmid.native.Bindable
---@return integer changes
---@return integer rowid of the last insert
function Database:run(sql, ...) end

---@param sql string
---@param ... cosmid.native.Bindable
---@return any row the first, as a table by column name with NULL left out; nil if there is none
function Database:one(sql, ...) end

---@param sql string
---@param ... cosmid.native.Bindable
---@return any[] rows
function Database:all(sql, ...) end

---@return boolean
function Database:in_transaction() end

function Database:close() end

---@param path string a file that exists, or "" for a temporary database
---@param on_error fun(message: string) must raise
---@return cosmid.native.Database
function sqlite.open(path, on_error) end

return sqlite

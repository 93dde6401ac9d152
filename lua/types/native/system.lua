---@meta cosmid.native.system
-- The clock, files and the terminal. Failures return nil and a message, as in `io`.

---@class cosmid.native.system
---@field version string cosmid's
local system = {}

---@class cosmid.native.FileInfo
---@field size integer
---@field is_regular boolean
---@field is_folder boolean
---@field is_private boolean whether only its owner has access
---@field identity string equal for two paths to one file

---@return number seconds on a monotonic clock
function system.now() end

---@param file file*
---@return boolean
function system.is_terminal(file) end

---@param path string
---@return cosmid.native.FileInfo? info
---@return string? message
---@return integer? errno
function system.stat(path) end

---@param path string
---@return string? absolute with links resolved
---@return string? message
---@return integer? errno
function system.real_path(path) end

---Creates an empty file that only its owner can read. It fails if the path exists.
---@param path string
---@return true? ok
---@return string? message
---@return integer? errno
function system.create_private(path) end

---@param folder string
---@return string[]? names in no order
---@return string? message
---@return integer? errno
function system.list(folder) end

---@param from string
---@param to string
---@return true? ok
---@return string? message
---@return integer? errno
function system.copy_permissions(from, to) end

---Takes an exclusive lock without waiting. It lasts until the file is closed.
---@param file file*
---@return true? ok
---@return string? message
---@return integer? errno
function system.lock(file) end

---Flushes a file or a folder to disk.
---@param path string
---@return true? ok
---@return string? message
---@return integer? errno
function system.sync(path) end

---From now on, an interrupt is noted for `was_interrupted` and does not end the process.
function system.catch_interrupt() end

---@return boolean
function system.was_interrupted() end

---Reads a line from the terminal, with editing.
---@param prompt string
---@return string? line nil at the end of input
function system.read_line(prompt) end

---Offers a line to the arrow keys of `read_line`.
---@param line string
function system.add_history(line) end

return system

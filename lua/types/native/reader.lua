---@meta cosmid.native.reader
-- Yields the documents that a sieve does not pass, from an export or from one page of a query.

---@class cosmid.native.reader
local reader = {}

---Hold it in a to-be-closed variable: an export's reader has threads that read the file.
---@class cosmid.native.Reader
local Reader = {}

---@return cosmid.Document|false|nil doc false for a pause in a long stretch without one; nil at the end or a fault
---@return integer offset in bytes from 0
---@return string? problem
function Reader:next() end

---How many documents the sieve has passed over since the last call.
---@return integer[] counts by claim
function Reader:take_passed() end

---@param body string a reply with a list named Documents
---@param sieve? cosmid.native.Sieve
---@return cosmid.native.Reader
function reader.page(body, sieve) end

---@param file file* seekable, in UTF-8
---@param sieve? cosmid.native.Sieve
---@param start integer the offset of its text
---@param size integer of the whole file
---@return cosmid.native.Reader
function reader.export(file, sieve, start, size) end

---Converts as much as it can.
---@param bytes string
---@param encoding "UTF-16LE"|"UTF-16BE"
---@return string text
---@return string rest the bytes left over
---@return boolean is_invalid whether those are wrong, and not just cut short
function reader.to_utf8(bytes, encoding) end

return reader

-- An export file: JSON Lines, an array, one object or a saved reply, in UTF-8 or UTF-16.
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local progress = require("cosmid.progress")
local reader = require("cosmid.native.reader")
local system = require("cosmid.native.system")

local export = {}

---The text as a seekable UTF-8 file. A pipe or a UTF-16 file is copied to a temporary one.
---@class cosmid.Export
---@field name string for messages
---@field file file*
---@field start integer after any byte-order mark
---@field size integer
local Export = {}
Export.__index = Export

---@param self cosmid.Export
function Export.__close(self)
  self.file:close()
end

---@param from integer
---@param to integer
---@return string
function Export:slice(from, to)
  from, to = math.max(from, self.start), math.min(to, self.size)
  self.file:seek("set", from)
  local text = from < to and self.file:read(to - from) or ""
  return #text >= to - from and text or failure.raise("%s: it shrank while it was read", self.name)
end

---Iterates over the text between two offsets, in blocks.
---@param from? integer
---@param to? integer
---@return fun(): string?
function Export:blocks(from, to)
  from, to = from or self.start, to or self.size
  return function()
    local block = from < to and self:slice(from, math.min(from + files.BLOCK, to)) or nil
    from = from + files.BLOCK
    return block
  end
end

---@param offset integer
---@param problem string
function Export:fail_at(offset, problem)
  local line, column = 1, 1
  for block in self:blocks(self.start, offset) do
    local at = 0
    for newline in block:gmatch("()\n") do
      line, column, at = line + 1, 1, newline
    end
    column = column + select(2, block:sub(at + 1):gsub("[^\x80-\xBF]", ""))
  end
  local head = self:slice(self.start, self.start + 2000)
  if offset <= self.start + 1 and head:find("^.?\0") then
    problem = "it looks like UTF-16 without a byte-order mark. Save it as UTF-8"
  elseif offset == self.start and (head:find("^sep=") or head:find("^[^\n{[]*[,;\t][^\n]*\n")) then
    problem = "it looks like CSV, which does not keep documents exactly. Export them as JSON"
  end
  failure.raise("%s: line %d, column %d: %s", self.name, line, column, problem)
end

local ENCODINGS = { ["\xFF\xFE"] = "UTF-16LE", ["\xFE\xFF"] = "UTF-16BE" }

---Copies text to a temporary file, as UTF-8 with no byte-order mark.
---@param name string
---@param next_block fun(): string?
---@return cosmid.Export
function export.from_blocks(name, next_block)
  local self = setmetatable({ name = name, file = files.temporary(), start = 0 }, Export)
  local block, rest, is_invalid = next_block() or "", "", false ---@type string?, string, boolean
  local encoding = ENCODINGS[block:sub(1, 2)]
  block = encoding and block:sub(3) or block:gsub("^\xEF\xBB\xBF", "")
  while block and not is_invalid do
    if encoding then
      block, rest, is_invalid = reader.to_utf8(rest .. block, encoding)
    end
    files.write(self.file, block)
    block = next_block()
  end
  failure.check(self.file:flush())
  self.size = self.file:seek()
  if rest ~= "" then
    self:fail_at(
      self.size,
      is_invalid and "the text is not valid UTF-16" or "the text ends in the middle of a character"
    )
  end
  return self
end

---Whether the path can be read a second time.
---@param path string
---@return boolean
function export.is_file(path)
  return path ~= "-" and not path:find("^/dev/") and failure.check(system.stat(path)).is_regular
end

---@param path string `-` is standard input
---@return cosmid.Export
function export.open(path)
  local name, file = path == "-" and "standard input" or path, path == "-" and io.stdin or files.open(path)
  if export.is_file(path) then
    local head = file:read(3) or ""
    if not ENCODINGS[head:sub(1, 2)] then
      return setmetatable(
        { name = name, file = file, start = head == "\xEF\xBB\xBF" and 3 or 0, size = file:seek("end") },
        Export
      )
    end
    file:seek("set")
  end
  local _ <close> = path ~= "-" and file or nil
  return export.from_blocks(name, files.blocks(file, name))
end

---@return string a digest of the text
function Export:fingerprint()
  local digest = files.digest("")
  for block in self:blocks() do
    digest = files.digest(block, digest)
  end
  return digest
end

---Visits each document that the sieve does not pass.
---@param sieve? cosmid.native.Sieve
---@param visit fun(doc: cosmid.Document, offset: integer)
---@return integer[] passed by claim
function Export:read(sieve, visit)
  local documents <close> = reader.export(self.file, sieve, self.start, self.size)
  local passed, visited, shown = {}, 0, 0
  progress.expect(self.size)
  while true do
    local doc, offset, problem = documents:next()
    if doc then
      visit(doc, offset)
      visited = visited + 1
    elseif problem then
      self:fail_at(offset, problem)
    else
      for i, count in ipairs(documents:take_passed()) do
        passed[i], visited = (passed[i] or 0) + count, visited + count
      end
      progress.advance(visited, offset - shown)
      progress.tick()
      visited, shown = 0, offset
      if doc == nil then
        return passed
      end
    end
  end
end

return export

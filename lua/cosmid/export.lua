-- An export file: JSON Lines, an array, one object or a saved reply, in UTF-8 or UTF-16.
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local progress = require("cosmid.progress")
local reader = require("cosmid.native.reader")
local system = require("cosmid.native.system")

local export = {}

local UTF8_MARK = "\xEF\xBB\xBF"
local GLANCE = 2000 -- bytes to look at for the cause of a fault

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
  if #text < to - from then
    failure.raise("%s: it shrank while it was read", self.name)
  end
  return text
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

-- What a file is when its very start is no JSON, by patterns for its first bytes.
local OTHER_FORMATS = {
  { "^\x1F\x8B", "it looks like gzip. Unpack it, or pipe it through gzip -dc to --file -" },
  { "^PK\3\4", "it looks like a zip archive or a workbook. Give the JSON itself" },
  { "^.?\0", "it looks like UTF-32, or UTF-16 without a byte-order mark. Save it as UTF-8" },
  { "^sep=", "it looks like CSV, which does not keep documents exactly. Export them as JSON" },
  { "^[^\n{[]*[,;\t][^\n]*\n", "it looks like CSV, which does not keep documents exactly. Export them as JSON" },
}

-- What people and lax writers put in JSON, by patterns for the text at a fault.
local NOT_JSON = {
  { "^NaN", "JSON has no NaN" },
  { "^Infinity", "JSON has no Infinity" },
  { "^/[/*]", "JSON has no comments" },
  { "^#", "JSON has no comments" },
  { "^```", "remove the Markdown fence" },
  { "^" .. UTF8_MARK, "a byte-order mark is here, as when files are joined" },
}

---@param causes string[][] patterns, each with its message
---@param text string
---@return string?
local function recognize(causes, text)
  for _, cause in ipairs(causes) do
    if text:find(cause[1]) then
      return cause[2]
    end
  end
  return nil
end

---Raises a problem with its line and column. Columns count characters.
---@param offset integer
---@param problem string
function Export:fail_at(offset, problem)
  local line, column = 1, 1
  for block in self:blocks(self.start, offset) do
    local at = 0
    for newline in block:gmatch("()\n") do
      line, column = line + 1, 1
      at = newline --[[@as integer]]
    end
    column = column + select(2, block:sub(at + 1):gsub("[^\x80-\xBF]", ""))
  end
  local ahead = self:slice(offset, offset + GLANCE)
  local cause = recognize(NOT_JSON, ahead)
  if ahead:find("^[]}]") and self:slice(offset - GLANCE, offset):find(",%s*$") then
    cause = "JSON has no trailing commas"
  end
  if cause then
    problem = ("%s (%s)"):format(problem, cause)
  elseif offset <= self.start + 1 then
    problem = recognize(OTHER_FORMATS, self:slice(self.start, self.start + GLANCE)) or problem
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
  local first, rest, is_invalid = next_block() or "", "", false
  local encoding = ENCODINGS[first:sub(1, 2)]
  local block = encoding and first:sub(3) or first:gsub("^" .. UTF8_MARK, "") ---@type string?
  while block and not is_invalid do
    if encoding then
      block, rest, is_invalid = reader.to_utf8(rest .. block, encoding)
    end
    files.write(self.file, block)
    block = next_block()
  end
  failure.check(self.file:flush())
  self.size = self.file:seek()
  if is_invalid then
    self:fail_at(self.size, "the text is not valid UTF-16")
  elseif rest ~= "" then
    self:fail_at(self.size, "the text ends in the middle of a character")
  end
  return self
end

---Whether the path can be read a second time.
---@param path string
---@return boolean
function export.is_file(path)
  local is_descriptor = path == "-" or path == "/dev/stdin" or path:find("^/dev/fd/") or path:find("^/proc/.*/fd/")
  return not is_descriptor and failure.check(system.stat(path)).is_regular
end

---@param path string `-` is standard input
---@return cosmid.Export
function export.open(path)
  if path == "-" then
    return export.from_blocks("standard input", files.blocks(io.stdin, "standard input"))
  end
  local file = files.open(path)
  if export.is_file(path) then
    local head = file:read(#UTF8_MARK) or ""
    if not ENCODINGS[head:sub(1, 2)] then
      local start = head == UTF8_MARK and #UTF8_MARK or 0
      return setmetatable({ name = path, file = file, start = start, size = file:seek("end") }, Export)
    end
    file:seek("set")
  end
  local _ <close> = file
  return export.from_blocks(path, files.blocks(file, path))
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

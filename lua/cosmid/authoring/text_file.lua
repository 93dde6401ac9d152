-- A small text file as editors on Windows save it: read as UTF-8, and written back in the encoding that it had.
local export = require("cosmid.export")
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local system = require("cosmid.native.system")

local text_file = {}

local UNITS = { ["\xFF\xFE"] = "<I2", ["\xFE\xFF"] = ">I2" }

---@param path string
---@return string text with no byte-order mark
---@return string mark the one that the file has, or ""
function text_file.read(path)
  local bytes = files.read(path)
  local mark = UNITS[bytes:sub(1, 2)] and bytes:sub(1, 2) or bytes:match("^\xEF\xBB\xBF") or ""
  local decoded <close> = export.from_blocks(path, bytes:gmatch(".+"))
  local content = decoded:slice(0, decoded.size)
  if content:find("^.?\0") then
    failure.raise("%s: it looks like UTF-16 without a byte-order mark. Save it as UTF-8", path)
  end
  return content, mark
end

---@param content string
---@param unit string a format for string.pack
---@return string
local function to_utf16(content, unit)
  local units = {}
  for _, code in utf8.codes(content) do
    units[#units + 1] = code < 0x10000 and unit:pack(code)
      or unit:pack(0xD7C0 + (code >> 10)) .. unit:pack(0xDC00 + (code & 0x3FF))
  end
  return table.concat(units)
end

---Replaces a file whole or not at all, keeping its permissions. A symbolic link stays one.
---@param path string
---@param content string
---@param mark string as `read` returned it
function text_file.replace(path, content, mark)
  local target = failure.check(system.real_path(path))
  files.open(target, "r+b"):close() -- a rename would get past a read-only file
  files.publish(target, function(file)
    files.write(file, mark .. (UNITS[mark] and to_utf16(content, UNITS[mark]) or content))
  end, target)
end

---The line ending and the step of indentation that a text uses.
---@param content string
---@return string newline
---@return string step
function text_file.style(content)
  return content:match("\r?\n") or "\n", content:match("\n([ \t]+)%S") or "  "
end

---@param content string
---@param position integer
---@return integer
function text_file.line_at(content, position)
  return select(2, content:sub(1, position - 1):gsub("\n", "")) + 1
end

return text_file

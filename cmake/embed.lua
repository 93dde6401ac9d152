-- Writes a C file that holds the given files (see host/embedded.h): embed.lua OUTPUT ROOT FILE...
-- Lua files go in compiled, which halves the time that a short command takes.
-- A file under ROOT is named by its path: cosmid/a.lua is the module cosmid.a, and cosmid/a.css is cosmid.a_css.
local output, root = ...
local arrays, entries = {}, {}

for i, path in ipairs({ select(3, ...) }) do
  local name = path:sub(1, #root + 1) == root .. "/" and path:sub(#root + 2) or path:match("[^/]*$")
  local file <close> = assert(io.open(path, "rb"))
  local bytes, is_lua = file:read("a"), name:find("%.lua$") ~= nil
  if is_lua then
    bytes = string.dump(assert(load(bytes, "=" .. name, "t")))
  end
  local numbers = bytes:gsub(".", function(byte)
    return byte:byte() .. ","
  end)
  local module = name:gsub("%.lua$", ""):gsub("%.", "_"):gsub("/", ".")
  arrays[i] = ("static const unsigned char file%d[] = {%s0};\n"):format(i, numbers)
  entries[i] = ('  {"%s", "%s", %s, file%d, %d},\n'):format(module, name, is_lua, i, #bytes)
end

local file <close> = assert(io.open(output, "wb"))
assert(file:write('#include "embedded.h"\n', table.concat(arrays)))
assert(file:write("const embedded_file embedded_files[] = {\n", table.concat(entries), "  {0},\n};\n"))

-- Files, with every failure raised.
local crypto = require("cosmid.native.crypto")
local failure = require("cosmid.failure")
local system = require("cosmid.native.system")

local files = {}

files.BLOCK = 1 << 20

---@param path string
---@param mode? string
---@return file*
function files.open(path, mode)
  return failure.check(io.open(path, mode or "rb"))
end

---@param path string
---@return string
function files.read(path)
  local file <close> = files.open(path)
  local content, problem = file:read("a")
  return content or failure.raise("%s: %s", path, problem)
end

---Iterates over the rest of a file in blocks.
---@param file file*
---@param name string for messages
---@return fun(): string?
function files.blocks(file, name)
  return function()
    local block, problem = file:read(files.BLOCK)
    return block or problem and failure.raise("%s: %s", name, problem) or nil
  end
end

---@param file file*
---@param bytes string
function files.write(file, bytes)
  local ok, problem = file:write(bytes)
  if not ok then
    failure.raise("could not write: %s", problem)
  end
end

---@param path string
---@return string
function files.folder(path)
  return path:match("^(.*)/") and (path:match("^(.+)/") or "/") or "."
end

---@param folder string
---@param path string
---@return string
function files.join(folder, path)
  return (path:sub(1, 1) == "/" or folder == ".") and path or folder .. "/" .. path
end

---@param bytes string
---@return string
local function hex(bytes)
  return (("%02x"):rep(#bytes):format(bytes:byte(1, -1)))
end

---@param bytes string
---@param before? string the digest of what came before these bytes
---@return string
function files.digest(bytes, before)
  return hex(crypto.hmac_sha256(before or "cosmid", bytes))
end

---@return string 32 hex digits that nothing else has
function files.unique_name()
  return hex(crypto.random())
end

---A private file with no name, which is gone once it is closed.
---@return file*
function files.temporary()
  local path = (os.getenv("TMPDIR") or "/tmp") .. "/cosmid-" .. files.unique_name()
  failure.check(system.create_private(path))
  local file = files.open(path, "r+b")
  os.remove(path)
  return file
end

---Writes a private file whole or not at all.
---@param path string
---@param fill fun(file: file*)
---@param like? string a file whose permissions it gets instead
function files.publish(path, fill, like)
  local draft = ("%s.%s.part"):format(path, files.unique_name():sub(1, 8))
  failure.check(system.create_private(draft))
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(draft)
    end,
  })
  local file <close> = files.open(draft, "wb")
  fill(file)
  failure.check(file:flush())
  if like then
    failure.check(system.copy_permissions(like, draft))
  end
  failure.check(system.sync(draft))
  failure.check(os.rename(draft, path))
  failure.check(system.sync(files.folder(path)))
end

return files

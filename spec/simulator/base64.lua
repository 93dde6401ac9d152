-- Base64, for keys, signatures and resource ids.
local base64 = {}

local ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

function base64.encode(bytes)
  return (
    bytes:gsub("..?.?", function(group)
      local bits, out = string.unpack(">I3", group .. "\0\0"), ""
      for i = 0, #group do
        local at = (bits >> 18 - 6 * i & 63) + 1
        out = out .. ALPHABET:sub(at, at)
      end
      return out .. ("="):rep(3 - #group)
    end)
  )
end

function base64.decode(text)
  return (
    text:gsub("[^%w+/]", ""):gsub("..?.?.?", function(group)
      local bits = 0
      for i = 1, #group do
        bits = bits | ALPHABET:find(group:sub(i, i), 1, true) - 1 << 24 - 6 * i
      end
      return string.pack(">I3", bits):sub(1, #group - 1)
    end)
  )
end

return base64

---@meta cosmid.native.crypto
-- What signing and fingerprints need, from OpenSSL.

---@class cosmid.native.crypto
local crypto = {}

---@param key string
---@param text string
---@return string mac 32 bytes
function crypto.hmac_sha256(key, text) end

---@param bytes string
---@return string
function crypto.to_base64(bytes) end

---@param text string
---@return string? bytes nothing if the text is empty or is not base64
function crypto.from_base64(text) end

---@return string bytes 16 of them
function crypto.random() end

return crypto

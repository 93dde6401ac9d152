-- Small helpers for messages.
local text = {}

-- C0 and C1 controls, line separators, the marks that reorder text, and lone surrogates.
local UNPRINTABLE = {
  "[\0-\31\127]",
  "\xC2[\x80-\x9F]",
  "\xD8\x9C",
  "\xE2\x80[\x8E\x8F\xA8-\xAE]",
  "\xE2\x81[\xA6-\xA9]",
  "\xED[\xA0-\xBF][\x80-\xBF]",
}

---@param character string
---@return string
local function escape(character)
  return ("\\u%04x"):format(utf8.codepoint(character, 1, 1, true))
end

---@param value string
---@return string
local function replace_invalid(value)
  local parts, from = {}, 1
  while true do
    local length, at = utf8.len(value, from)
    if length then
      return table.concat(parts) .. value:sub(from)
    end
    parts[#parts + 1], from = value:sub(from, at - 1) .. "\\ufffd", at + 1
  end
end

---Makes users' text safe for a terminal, with escapes that are also JSON's: JSON text keeps its meaning.
---@param value string
---@return string
function text.printable(value)
  if value:find("^[ -~]*$") then
    return value
  end
  for _, pattern in ipairs(UNPRINTABLE) do
    value = value:gsub(pattern, escape)
  end
  return replace_invalid(value)
end

---@param value string
---@param limit integer characters
---@return string
function text.shorten(value, limit)
  local length = utf8.len(value)
  if (length or #value) <= limit then
    return value
  end
  local cut = length and utf8.offset(value, limit + 1) or limit + 1
  return value:sub(1, cut - 1) .. "..."
end

---@param value number
---@return string with thousands separators
function text.number(value)
  local digits = ("%.0f"):format(value)
  return (digits:reverse():gsub("(%d%d%d)", "%1,"):reverse():gsub("^,", ""))
end

---@param count integer
---@param noun string
---@param plural? string
---@return string
function text.count(count, noun, plural)
  return text.number(count) .. " " .. (count == 1 and noun or plural or noun .. "s")
end

---@param seconds number
---@return string
function text.duration(seconds)
  if seconds < 90 then
    return ("%.0f s"):format(math.max(seconds, 1))
  elseif seconds < 5400 then
    return ("%.0f min"):format(seconds / 60)
  end
  return ("%.1f h"):format(seconds / 3600)
end

---Quotes a word for a POSIX shell, if it needs it.
---@param word string
---@return string
function text.shell_word(word)
  if word:find("^[%w_./:=+,@-]+$") then
    return word
  end
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

---@generic K
---@param map table<K, any>
---@return K[]
function text.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  return keys
end

---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local above = {}
  for j = 0, #b do
    above[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
    end
    above = row
  end
  return above[#b]
end

---@param wrong string
---@param names string[]
---@return string? name the nearest, if it is near enough to be a slip
function text.nearest(wrong, names)
  local best, least = nil, math.max(2, #wrong // 3) + 1
  for _, name in ipairs(names) do
    local distance = #wrong + #name < 200 and edit_distance(wrong:lower(), name:lower()) or least
    if distance < least then
      best, least = name, distance
    end
  end
  return best
end

---The end of a message about a wrong name.
---@param wrong any
---@param names string[]
---@return string
function text.suggest(wrong, names)
  local nearest = text.nearest(tostring(wrong), names)
  return nearest and ('did you mean "%s"?'):format(nearest) or "expected one of: " .. table.concat(names, ", ")
end

return text

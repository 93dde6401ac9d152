-- Lays text out for a terminal of 80 columns. Whatever passes through here is made printable.
local text = require("cosmid.text")

local columns = {}

local WIDTH, GAP = 80, "  "

---Chinese, Japanese and Korean characters and emoji take two columns.
---@param value string
---@return integer
local function width(value)
  local length = utf8.len(value) or #value
  if length == #value then
    return length
  end
  return length + select(2, value:gsub("[\xE3-\xED\xF0]", ""))
end

---Cuts the middle out of a long value, as names and ids tend to differ at their ends.
---@param value string
---@param limit integer columns
---@return string
function columns.fit(value, limit)
  local whole = text.printable(value)
  local fitted, kept = whole, math.min(limit // 2, (utf8.len(whole) or 0) // 2)
  while width(fitted) > limit do
    kept = kept - 1
    fitted = whole:sub(1, utf8.offset(whole, kept + 1) - 1) .. "..." .. whole:sub(utf8.offset(whole, -kept))
  end
  return fitted
end

---Fills lines with pieces that are printable already, and are not to be broken.
---@param pieces string[]
---@param first string what starts the first line
---@param later string what starts the others
---@return string lines
function columns.flow(pieces, first, later)
  local lines = { first .. (pieces[1] or "") }
  for i = 2, #pieces do
    local longer = lines[#lines] .. " " .. pieces[i]
    if width(longer) <= WIDTH then
      lines[#lines] = longer
    else
      lines[#lines + 1] = later .. pieces[i]
    end
  end
  return table.concat(lines, "\n")
end

---@param paragraph string
---@param first? string what starts the first line; the others are indented as far
---@return string lines
function columns.wrap(paragraph, first)
  local words = {}
  for word in text.printable(paragraph):gmatch("[^ ]+") do
    words[#words + 1] = word
  end
  return columns.flow(words, first or "", (" "):rep(#(first or "")))
end

---A table of names, on the left, and figures. The names give way where room is short.
---@param rows string[][]
---@return string[] lines
function columns.table(rows)
  local widths, room = {}, WIDTH
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      widths[i] = math.max(widths[i] or 0, width(text.printable(cell)))
    end
  end
  for i = 2, #widths do
    room = room - #GAP - widths[i]
  end
  widths[1] = math.min(widths[1], math.max(room, 12))
  local lines = {}
  for n, row in ipairs(rows) do
    local name = columns.fit(row[1], widths[1])
    local cells = { name .. (" "):rep(widths[1] - width(name)) }
    for i = 2, #row do
      cells[i] = (" "):rep(widths[i] - #row[i]) .. row[i]
    end
    lines[n] = table.concat(cells, GAP):gsub(" +$", "")
  end
  return lines
end

return columns

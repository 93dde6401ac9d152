-- `--format csv`: the findings, for a spreadsheet.
local memo = require("cosmid.report.memo")
local text = require("cosmid.text")

local HEADING = "status,reason,tenant,container,entity,partition_key,id,new_id\r\n"
local LINE = "%s,%s,%s,%s,%s,%s,%s,%s\r\n"

-- Some spreadsheets take the full-width forms of = + - and @ too.
local FORMULA_STARTS = { "[=+@-]", "\xEF\xBC[\x9D\x8B\x8D\xA0]" }

---An apostrophe makes a spreadsheet show a formula as text. Where the list separator is a semicolon, a cell also
---starts after each of those.
---@param value string
---@return string
local function defuse(value)
  for _, start in ipairs(FORMULA_STARTS) do
    value = value:gsub('^[ "]*' .. start, "'%0"):gsub(';([ "]*' .. start .. ")", ";'%1")
  end
  return value
end

-- Dates with a month's name, such as MAR1 or 2-Jan.
local MONTHS = " jan feb mar apr may jun jul aug sep oct nov dec "

---Whether a spreadsheet may take the text for a number or a date, and so show 007 as 7.
---@param value string
---@return boolean
local function may_be_converted(value)
  if value:find("^[%d .,:/%%$()eET+-]*$") then
    local is_short_integer = #value <= 11 and (value == "0" or value:find("^[1-9]%d*$"))
    return not is_short_integer and value:find("%d") ~= nil
  end
  local word = value:match("^[%d ./-]*(%a%a%a)%a*[%d ,./-]*$")
  return word ~= nil and value:find("%d") ~= nil and MONTHS:find(" " .. word:lower() .. " ", 1, true) ~= nil
end

---@param value? string
---@return string
local function cell(value)
  if not value then
    return ""
  elseif may_be_converted(value) then
    return "\"'" .. value .. '"'
  elseif value:find("^%w[%w|^#?_./:-]*$") then -- most ids
    return value
  end
  return '"' .. defuse(text.printable(value)):gsub('"', '""') .. '"'
end

---@type cosmid.Renderer
return function(write, _, listed)
  local common = memo(cell)
  write(HEADING)
  for row in listed do
    local tenant, container, entity = common(row.tenant), common(row.container), common(row.entity)
    local reason, key = common(row.reason), common(row.partition_key or "[]")
    write(LINE:format(row.status, reason, tenant, container, entity, key, cell(row.id), cell(row.new_id)))
  end
end

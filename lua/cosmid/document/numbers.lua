-- Numbers between JSON text and Lua, with no digit lost on the way.
local compare = require("cosmid.compare")
local json = require("cosmid.native.json")

local numbers = {}

local MAX_SPELLINGS = 100000

---A number kept as text: one that Lua cannot hold, or that must be written just so. Arithmetic gives a plain one.
---@class cosmid.Exact
---@field text string
local Exact = { __name = "exact number" }

---@param operand any
---@return any
local function plain(operand)
  return getmetatable(operand) == Exact and tonumber(operand.text) or operand
end

-- stylua: ignore start
function Exact.__add(a, b) return plain(a) + plain(b) end
function Exact.__sub(a, b) return plain(a) - plain(b) end
function Exact.__mul(a, b) return plain(a) * plain(b) end
function Exact.__div(a, b) return plain(a) / plain(b) end
function Exact.__unm(a) return -plain(a) end
function Exact.__lt(a, b) return plain(a) < plain(b) end
function Exact.__le(a, b) return plain(a) <= plain(b) end
function Exact.__eq(a, b) return a.text == b.text end
function Exact.__concat(a, b) return tostring(a) .. tostring(b) end
function Exact.__tostring(a) return a.text end
-- stylua: ignore end

---A number that is written with exactly this text.
---@param text string
---@return cosmid.Exact
function numbers.exact(text)
  if type(text) ~= "string" or type(json.parse(text)) ~= "number" or text:find("%s") then
    error("number() takes the text of a JSON number", 2)
  end
  return setmetatable({ text = text }, Exact)
end

---@param value any
---@return boolean
function numbers.is_exact(value)
  return getmetatable(value) == Exact
end

-- The text that recently read fractions had, so that one which is moved elsewhere keeps it.
local spellings, spelling_count = {}, 0

function numbers.forget_spellings()
  if spelling_count > 0 then
    spellings, spelling_count = {}, 0
  end
end

---The value for a number that is not a 64-bit integer.
---@param value number the nearest float
---@param spelling string
---@return number|cosmid.Exact
function numbers.read(value, spelling)
  if not spelling:find("[.eE]") or compare.long_digits(spelling) then
    return setmetatable({ text = spelling }, Exact)
  elseif spelling_count > MAX_SPELLINGS then
    numbers.forget_spellings()
  end
  spellings[value], spelling_count = spelling, spelling_count + 1
  return value
end

---@param value number
---@return string
function numbers.text(value)
  if math.type(value) == "integer" then
    return ("%d"):format(value)
  elseif spellings[value] then
    return spellings[value]
  elseif value ~= value or math.abs(value) == math.huge then
    error("JSON has no NaN or infinity", 0)
  elseif math.abs(value) <= 2 ^ 53 and value % 1 == 0 then
    return ("%d"):format(value) -- .NET does not read 1e+15 into an integer
  end
  for digits = 15, 16 do
    local text = ("%." .. digits .. "g"):format(value)
    if tonumber(text) == value then
      return text
    end
  end
  return ("%.17g"):format(value)
end

return numbers

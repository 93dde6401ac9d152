-- How each EF Core version writes ids, and how it writes each type of key.
local codec = require("cosmid.native.codec")
local json = require("cosmid.native.json")

local formats = {}

formats.SWITCH = "Microsoft.EntityFrameworkCore.EscapeIllegalCosmosIdCharacters"

---@class cosmid.Format
---@field name string
---@field major integer
---@field escape cosmid.native.Escape for an id of several values
---@field lone_escape cosmid.native.Escape for one generated value

---@type table<string, cosmid.Format>
formats.by_name = {}

---@type string[]
formats.NAMES = {}

for _, row in ipairs({
  { "ef3", 3, "ef3", "ef3" },
  { "ef5", 5, "pipe", "pipe" },
  { "ef6", 6, "all", "all" },
  { "ef7", 7, "all", "all" },
  { "ef8", 8, "all", "all" },
  { "ef9", 9, "all", "all" },
  { "ef10", 10, "all", "none" },
  { "ef11", 11, "pipe", "none" },
  { "ef11+switch", 11, "all", "none" },
}) do
  formats.by_name[row[1]] = { name = row[1], major = row[2], escape = row[3], lone_escape = row[4] }
  table.insert(formats.NAMES, row[1])
end

---EF 9 took the type out of the id, renamed the discriminator and began to store a lone string key as the id.
---@param format cosmid.Format
---@return boolean
function formats.is_before_9(format)
  return format.major < 9
end

---@param format cosmid.Format
---@return string
function formats.discriminator_field(format)
  return formats.is_before_9(format) and "Discriminator" or "$type"
end

---@param format cosmid.Format
---@param count integer how many values the generated id has
---@return cosmid.native.Escape
function formats.escape(format, count)
  return count == 1 and format.lone_escape or format.escape
end

---@type table<string, cosmid.native.Kind>
local KINDS = {}
for kind, names in pairs({
  string = "String Guid Uri Char TimeSpan",
  integer = "Byte SByte Int16 UInt16 Int32 UInt32 Int64 UInt64 enum",
  boolean = "Boolean",
  double = "Double Decimal",
  single = "Single",
  date_time = "DateTime",
  date_only = "DateOnly",
  time_only = "TimeOnly",
  date_time_offset = "DateTimeOffset",
  array = "Byte[] SByte[] Int16[] UInt16[] Int32[] UInt32[] Int64[] UInt64[] String[] Guid[] Char[] Boolean[]",
}) do
  for name in names:gmatch("%S+") do
    KINDS[name] = kind
  end
end

formats.TYPES = require("cosmid.text").sorted_keys(KINDS)

---@param type_name? string a provider type's .NET name
---@param format cosmid.Format
---@return cosmid.native.Kind
function formats.kind(type_name, format)
  if type_name == "Byte[]" and not formats.is_before_9(format) then
    return "string" -- base64
  elseif type_name == "DateTime" and format.major < 6 then
    return "local_date_time"
  end
  return KINDS[type_name] or "any"
end

local STORED_AS_STRING = { String = true, Guid = true, Uri = true, ["Byte[]"] = true }

---Whether EF 9 and later would store a lone key of this type as the id itself.
---@param type_name? string
---@return boolean
function formats.is_string(type_name)
  return type_name == nil or STORED_AS_STRING[type_name] == true
end

---The id that a format generates from parts that are already text.
---@param format cosmid.Format
---@param texts string[]
---@return string
function formats.join(format, texts)
  local parts = {}
  for i, part in ipairs(texts) do
    parts[i] = { literal = json.quote(part) }
  end
  return assert(codec.recipe(formats.escape(format, #parts), parts):build(json.parse("{}")))
end

return formats

-- A rule file in the making, and its text. Names and values come from users' data, so all of them are quoted here.
local formats = require("cosmid.ef.formats")
local text = require("cosmid.text")

local draft = {}

local WIDTH = 118

---@class cosmid.DraftEntity
---@field name string
---@field rule table as in a rule file; each part is a path, with an optional `type`
---@field notes string[]

---@class cosmid.Draft
---@field notes string[] for the top of the file
---@field from string[]
---@field from_notes string[]
---@field mode_note? string what the data says about connection_mode
---@field entities cosmid.DraftEntity[]

local KEYWORDS = {}
for word in ("and break do else elseif end false for function goto if in"):gmatch("%S+") do
  KEYWORDS[word] = true
end
for word in ("local nil not or repeat return then true until while"):gmatch("%S+") do
  KEYWORDS[word] = true
end

---A Lua literal, on one line.
---@param value string|integer|boolean
---@return string
function draft.literal(value)
  if type(value) ~= "string" then
    return ("%q"):format(value)
  end
  local escaped = value:gsub('[\\"]', "\\%0"):gsub("[^ -~\x80-\xFF]", function(character)
    return ("\\%03d"):format(character:byte())
  end)
  local function code_point(character)
    return ("\\u{%X}"):format(utf8.codepoint(character))
  end
  escaped = escaped:gsub("[\xC2-\xF4][\x80-\xBF]+", function(character)
    return utf8.len(character) and text.printable(character) ~= character and code_point(character) or character
  end)
  return '"' .. escaped .. '"'
end

---@param part table
---@return string
local function part_text(part)
  local items = {}
  for i, name in ipairs(part) do
    items[i] = draft.literal(name)
  end
  items[#items + 1] = part.type and "type = " .. draft.literal(part.type)
  return #items == 1 and items[1] or "{ " .. table.concat(items, ", ") .. " }"
end

---@param parts table[]
---@return string
function draft.parts(parts)
  local items = {}
  for i, part in ipairs(parts) do
    items[i] = part_text(part)
  end
  return "{ " .. table.concat(items, ", ") .. " }"
end

---@param discriminator table|false
---@return string
local function discriminator_text(discriminator)
  if not discriminator then
    return "false"
  end
  local items = {}
  for _, name in ipairs({ "field", "value", "name" }) do
    items[#items + 1] = discriminator[name] and name .. " = " .. draft.literal(discriminator[name])
  end
  return "{ " .. table.concat(items, ", ") .. " }"
end

local WRITERS = { key = draft.parts, partition_key = draft.parts, discriminator = discriminator_text }
local FIELDS = "container key partition_key discriminator discriminator_in_id root shadow_id policy"

---@param rule table
---@return string[] lines
function draft.rule_lines(rule)
  local lines = {}
  for name in FIELDS:gmatch("%S+") do
    if rule[name] ~= nil then
      lines[#lines + 1] = ("%s = %s,"):format(name, (WRITERS[name] or draft.literal)(rule[name]))
    end
  end
  return lines
end

---Adds an entity under a name that no other has, and leaves out of its discriminator what that name implies.
---@param self cosmid.Draft
---@param wanted string
---@param rule table
---@param notes string[]
---@return cosmid.DraftEntity
function draft.add(self, wanted, rule, notes)
  local taken, name, number = {}, wanted, 1
  for _, entity in ipairs(self.entities) do
    taken[entity.name] = true
  end
  while taken[name] do
    number = number + 1
    name = wanted .. "_" .. number
  end
  if rule.discriminator and rule.discriminator.value == name then
    rule.discriminator.value = nil
  end
  if rule.discriminator and not next(rule.discriminator) then
    rule.discriminator = nil
  end
  table.insert(self.entities, { name = name, rule = rule, notes = notes })
  return self.entities[#self.entities]
end

---What the file will return.
---@param self cosmid.Draft
---@return table
function draft.rules(self)
  local entities = {}
  for _, entity in ipairs(self.entities) do
    entities[entity.name] = entity.rule
  end
  return { from = self.from, to = "ef11", entities = entities }
end

---Gives every entity that EF looks up one policy, as the switch holds for a whole process.
---@param self cosmid.Draft
---@param policy "rewrite"|"switch"
function draft.set_policy(self, policy)
  for _, entity in ipairs(self.entities) do
    entity.rule.policy = entity.rule.policy == "ignore" and "ignore" or policy
  end
end

---@param wanted table<string, boolean>
---@return string[] names oldest first
function draft.format_list(wanted)
  local names = {}
  for _, name in ipairs(formats.NAMES) do
    names[#names + 1] = wanted[name] and name or nil
  end
  return names
end

---Each line starts with "-- ", so that no text can open a long comment or end this one.
---@param lines string[]
---@param indent string
---@param notes string[]
local function add_comments(lines, indent, notes)
  for _, note in ipairs(notes) do
    local line = ""
    for word in text.printable(note):gmatch(" *[^ ]+") do
      if line ~= "" and #indent + #line + #word + 3 > WIDTH then
        lines[#lines + 1], line, word = indent .. "-- " .. line, "", "  " .. word:match("[^ ].*")
      end
      line = line .. word
    end
    lines[#lines + 1] = indent .. "-- " .. line
  end
end

local MODE = "Documents and models do not show how the app connects. An id with #, a final ?, %xx, a trailing space or "
  .. "a control character works only in Direct mode, which is EF's default. If the app, and all else that reads these "
  .. "documents by id, uses Direct mode, uncomment the next line."

---@param self cosmid.Draft
---@return string
function draft.text(self)
  local lines, from = {}, {}
  for i, name in ipairs(self.from) do
    from[i] = { name }
  end
  add_comments(lines, "", self.notes)
  table.insert(lines, "---@type cosmid.Rules")
  table.insert(lines, "return {")
  add_comments(lines, "  ", self.from_notes)
  table.insert(lines, ("  from = %s,"):format(#from == 1 and part_text(from[1]) or draft.parts(from)))
  table.insert(lines, '  to = "ef11",')
  add_comments(lines, "  ", { (self.mode_note and self.mode_note .. " " or "") .. MODE, 'connection_mode = "direct",' })
  table.insert(lines, "  entities = {")
  for _, entity in ipairs(self.entities) do
    local is_plain = entity.name:find("^[%a_][%w_]*$") and not KEYWORDS[entity.name]
    add_comments(lines, "    ", entity.notes)
    table.insert(lines, ("    %s = {"):format(is_plain and entity.name or "[" .. draft.literal(entity.name) .. "]"))
    for _, line in ipairs(draft.rule_lines(entity.rule)) do
      table.insert(lines, "      " .. line)
    end
    table.insert(lines, "    },")
  end
  return table.concat(lines, "\n") .. "\n  },\n}\n"
end

return draft

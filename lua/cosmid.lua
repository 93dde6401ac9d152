-- What scripts and the repl use: a thin layer over the modules behind the commands. docs/lua-api.md describes it.
-- The larger modules load on first use, so that a short script starts at once.
local compare = require("cosmid.compare")
local document = require("cosmid.document")
local schema = require("cosmid.schema")
local script = require("cosmid.api.script")
local tasks = require("cosmid.tasks")

local cosmid = {
  version = require("cosmid.native.system").version,
  null = document.null,
  array = document.array,
  number = document.number,
  type = document.type,
  parse = document.parse,
  text = document.text,
  to_table = document.to_table,
  sleep = tasks.sleep,
}

---The id that an EF version generates from these values.
---@param format cosmid.rules.Format
---@param ... string|integer the type first, if the id has it
---@return string
function cosmid.id(format, ...)
  local formats, parts = require("cosmid.ef.formats"), table.pack(...)
  if not formats.by_name[format] then
    schema.value("id", format, formats.NAMES)
  end
  for i = 1, math.max(parts.n, 1) do
    if type(parts[i]) ~= "string" and math.type(parts[i]) ~= "integer" then
      schema.refuse("id", "part %d must be a string or an integer, since .NET spells other values its own way", i)
    end
    parts[i] = tostring(parts[i])
  end
  return formats.join(formats.by_name[format], parts)
end

---Why a document must not be given this id.
---@param id string
---@param connection_mode? "direct"|"gateway" the app's
---@return "empty"|"slash"|"too_long"|"gateway"|nil
function cosmid.id_problem(id, connection_mode)
  schema.value("id_problem", connection_mode or "gateway", { "direct", "gateway" })
  return require("cosmid.ids").problem(id, connection_mode == "direct") --[[@as any]]
end

---Any value as indented text that is safe for a terminal.
---@param value any
---@return string
function cosmid.pretty(value)
  return require("cosmid.api.pretty")(value)
end

---How two documents differ, apart from their ids and system properties.
---@param old cosmid.Document
---@param new cosmid.Document
---@return cosmid.Difference[]
function cosmid.diff(old, new)
  return document.array(compare.bodies(document.text(old), document.text(new)))
end

---Iterates over the documents of an export.
---@param path string `-` is standard input
---@return fun(): cosmid.Document?
function cosmid.export(path)
  schema.value("export", path, "string")
  local opened = require("cosmid.export").open(path)
  local next_document = coroutine.wrap(function()
    local export <close> = opened
    export:read(nil, coroutine.yield)
  end)
  local doc = true
  return function()
    doc = doc and next_document()
    return doc --[[@as cosmid.Document?]]
  end
end

---Opens a database. By default, the account comes from COSMOS_CONNECTION_STRING.
---@param name string
---@param options? cosmid.api.DatabaseOptions
---@return cosmid.api.Database
function cosmid.database(name, options)
  return require("cosmid.api.database").open(name, options or {})
end

---Loads a rule file.
---@param rules string|cosmid.Rules its path, or what it would return
---@param options? { params: table?, container: string? }
---@return cosmid.api.Rules
function cosmid.rules(rules, options)
  return require("cosmid.api.rules").load(rules, options or {})
end

---Does what `cosmid audit` does, and returns the summary that `--format json` prints.
---@param rules string the rule file
---@param options cosmid.Options named as on the command line, with `_` for `-`
---@param visit? fun(finding: cosmid.api.Finding) called for each document that is not ok
---@return cosmid.Summary summary
---@return integer exit_code
function cosmid.audit(rules, options, visit)
  return require("cosmid.api.rules").audit(rules, options, visit)
end

---What an iterator yields, as a list.
---@param iterator fun(): any
---@param limit? integer
---@return any[]
function cosmid.list(iterator, limit)
  local items = document.array()
  for i = 1, limit or math.maxinteger do
    items[i] = iterator()
    if items[i] == nil then
      break
    end
  end
  return items
end

---Calls `work` on each item, `limit` at a time. After an error it starts no more, lets the others end, and raises it.
---@param items any[]|fun(): any a list or an iterator
---@param limit integer
---@param work fun(item: any)
function cosmid.each(items, limit, work)
  if document.type(items) ~= "table" and type(items) ~= "function" or type(work) ~= "function" then
    schema.refuse("each", "expected a list or an iterator, a limit and a function")
  elseif type(items) ~= "function" and not document.is_array(items) and document.next(items) then
    schema.refuse("each", "expected a list, and this table has named members")
  elseif math.type(limit) ~= "integer" or limit < 1 then
    schema.refuse("each", "the limit must be an integer of 1 or more")
  end
  local group, count = tasks.group(), 0
  local function attempt(item)
    script.call(work, item)
  end
  local function next_item()
    count = count + 1
    return items[count]
  end
  -- If the iterator fails, the writes under way must still end before its error is raised.
  local ok, problem = pcall(script.call, function()
    for item in type(items) == "function" and items or next_item do
      group:spawn(attempt, item)
      group:wait_below(limit)
      if group.has_failed then
        break
      end
    end
  end)
  group:join()
  if not ok then
    error(problem, 0)
  end
end

return cosmid

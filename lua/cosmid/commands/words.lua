-- Spells out the command to type next.
local shell_word = require("cosmid.text").shell_word

local words = {}

---@param ... string
---@return string
function words.command(...)
  local line = { "cosmid" }
  for i, word in ipairs({ ... }) do
    line[i + 1] = shell_word(word)
  end
  return table.concat(line, " ")
end

local VALUES =
  { "database", "file", "tenants", "endpoint", "auth", "ca_file", "container", "partition", "max_ru", "priority" }

---The options that say what a plan covers and how hard it may press, as they were given.
---@param options cosmid.Options
---@return string each after a space
function words.source(options)
  local line = {}
  local function add(name, value)
    line[#line + 1] = (" --%s %s"):format(name:gsub("_", "-"), shell_word(tostring(value)))
  end
  for _, name in ipairs(VALUES) do
    if options[name] then
      add(name, options[name])
    end
  end
  for _, name in ipairs({ "param", "only" }) do
    for _, value in ipairs(options[name] or {}) do
      add(name, value)
    end
  end
  for _, name in ipairs({ "full", "reverse" }) do
    if options[name] then
      line[#line + 1] = " --" .. name
    end
  end
  return table.concat(line)
end

---The options that keep a command to part of a run, as they were given.
---@param options cosmid.Options
---@return string each after a space
function words.part(options)
  return words.source({ only = options.only, partition = options.partition })
end

---The command that carries a plan out.
---@param path string
---@param summary cosmid.Summary
---@return string
function words.apply(path, summary)
  for _, tenant in ipairs(summary.tenants) do
    if tenant.scans[1] and not tenant.scans[1].container then
      local extension = tenant.source:match("%.%w+$") or ".json"
      return words.command("apply", path, "--out", tenant.name and "." or "migrated" .. extension)
    end
  end
  return words.command("apply", path)
end

return words

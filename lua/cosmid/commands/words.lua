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

---The options that say what a plan covers, as they were given.
---@param options cosmid.Options
---@return string
function words.source(options)
  local line = ""
  local function add(name, value)
    line = value and ("%s --%s %s"):format(line, name, shell_word(tostring(value))) or line
  end
  for _, name in ipairs({ "database", "file", "tenants", "endpoint", "auth", "ca_file", "container", "partition" }) do
    add(name:gsub("_", "-"), options[name])
  end
  for _, param in ipairs(options.param or {}) do
    add("param", param)
  end
  for _, name in ipairs(options.only or {}) do
    add("only", name)
  end
  return line .. (options.reverse and " --reverse" or "")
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

-- Writes the man page, docs/commands.md and shell completion from the definitions in cosmid.cli.
-- usage: cosmid run cmake/manuals.lua FILE...   where each name ends in .1, .md, .bash, .zsh or .fish
local cli = require("cosmid.cli")
local files = require("cosmid.files")
local version = require("cosmid.native.system").version

local EXIT_CODES = {
  { "0", "Done. For audit and verify: no document needs to change, though the switch may still be required." },
  { "1", "An error: usage, rules, input, network, or a target that is unsafe to write to." },
  { "2", "For audit, verify and revert: documents need rewriting, and all of them can be." },
  { "3", "Something needs a person's decision." },
}

local ENVIRONMENT = {
  { "COSMOS_CONNECTION_STRING", "The account that --database is in, unless --endpoint is given." },
  { "NO_COLOR", "Turns colour off." },
  { "TMPDIR", "Where temporary files go." },
}

local parser = cli.parser()

local function label(option)
  return table.concat({ option._name, table.unpack(option:_get_argument_list()) }, " ")
end

-- Each command as { name, summary, synopsis, items }, where an item is { label, description }.
local function list_commands()
  local commands = {}
  for i, command in ipairs(parser._commands) do
    local synopsis, items, has_options = { "cosmid", command._name }, {}, false
    for _, argument in ipairs(command._arguments) do
      synopsis[#synopsis + 1] = table.concat(argument:_get_argument_list(), " ")
      items[#items + 1] = { argument._argname, argument._description }
    end
    for _, option in ipairs(command._options) do
      if option._name ~= "-h" then
        items[#items + 1] = { label(option), option:_get_description() }
        if option._mincount > 0 and not option._default then
          synopsis[#synopsis + 1] = label(option)
        else
          has_options = true
        end
      end
    end
    synopsis[#synopsis + 1] = has_options and "[OPTIONS]" or nil
    commands[i] = {
      name = command._name,
      summary = command._description,
      synopsis = table.concat(synopsis, " "),
      items = items,
    }
  end
  return commands
end

local function markdown_table(heading, items)
  local lines = { ("| %s | Meaning |\n|---|---|"):format(heading) }
  for i, item in ipairs(items) do
    lines[i + 1] = ("| `%s` | %s |"):format(item[1], (item[2]:gsub("|", "\\|")))
  end
  return table.concat(lines, "\n")
end

local function markdown()
  local blocks = {
    "# Commands",
    "<!-- Generated from lua/cosmid/cli.lua by `cmake --build build --target docs`. -->",
    "`cosmid COMMAND --help` and `man cosmid` say the same. `audit` and `plan` take one source: `--database`, "
      .. "`--file` or\n`--tenants`. Results go to standard output, and progress to standard error; see "
      .. "[Reports](reports.md).",
    markdown_table("Exit code", EXIT_CODES),
    markdown_table("Variable", ENVIRONMENT),
  }
  local listed = {} -- the command under which an option was first described
  for _, command in ipairs(list_commands()) do
    local own, shared = {}, {}
    for _, item in ipairs(command.items) do
      local key = item[1] .. item[2]
      if listed[key] and item[1]:find("^%-") then
        shared[#shared + 1] = ("[`%s`](#%s)"):format(item[1]:match("%S+"), listed[key])
      else
        own[#own + 1], listed[key] = item, command.name
      end
    end
    blocks[#blocks + 1] = ("## %s\n\n%s\n\n```text\n%s\n```"):format(command.name, command.summary, command.synopsis)
    blocks[#blocks + 1] = own[1] and markdown_table("Argument", own)
    blocks[#blocks + 1] = shared[1] and "As above: " .. table.concat(shared, ", ") .. "."
  end
  return table.concat(blocks, "\n\n") .. "\n"
end

local function roff(text)
  return "\\&" .. text:gsub("[\\`'-]", { ["\\"] = "\\e", ["`"] = "\\(ga", ["'"] = "\\(aq", ["-"] = "\\-" })
end

local function roff_list(items)
  local lines = {}
  for i, item in ipairs(items) do
    lines[i] = (".TP\n\\fB%s\\fR\n%s\n"):format(roff(item[1]), roff(item[2]))
  end
  return table.concat(lines)
end

local function man_page()
  local parts = {
    ('.TH COSMID 1 "" "cosmid %s" "User Commands"\n.nh\n.ad l\n'):format(version),
    (".SH NAME\ncosmid \\- %s\n"):format(parser._description),
    ".SH SYNOPSIS\n.B cosmid\n.I COMMAND\n[\\fIARGUMENTS\\fR]\n.SH COMMANDS\n",
  }
  for _, command in ipairs(list_commands()) do
    parts[#parts + 1] = ('.SS "%s"\n%s\n'):format(roff(command.synopsis), roff(command.summary))
    parts[#parts + 1] = roff_list(command.items)
  end
  parts[#parts + 1] = '.SH "EXIT STATUS"\n' .. roff_list(EXIT_CODES) .. ".SH ENVIRONMENT\n" .. roff_list(ENVIRONMENT)
  parts[#parts + 1] = ".SH FILES\nUnder the prefix that cosmid is installed in, such as /usr:\n"
  parts[#parts + 1] = roff_list({
    { "share/doc/cosmid", "The manual." },
    { "share/cosmid", "Example rules and scripts, a sample export, and type stubs." },
  })
  return table.concat(parts)
end

local function completion(shell)
  return function()
    return parser["get_" .. shell .. "_complete"](parser)
  end
end

local WRITERS =
  { ["1"] = man_page, md = markdown, bash = completion("bash"), zsh = completion("zsh"), fish = completion("fish") }

for _, path in ipairs(arg) do
  local content = assert(WRITERS[path:match("%.(%w+)$")], "no such format")()
  local file <close> = files.open(path, "wb")
  files.write(file, content)
end

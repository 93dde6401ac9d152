-- The commands and their options. The help, the man page and shell completion all come from these definitions.
-- Each command is carried out by the module of its name in cosmid.commands.
local argparse = require("argparse")
local failure = require("cosmid.failure")
local system = require("cosmid.native.system")

local cli = {}

---@param text string
---@return number?, string?
local function positive(text)
  local number = tonumber(text)
  if number and number > 0 and number < 1e9 then
    return number
  end
  return nil, ("expected a positive number, not '%s'"):format(text)
end

---@param text string
---@return table?, string?
local function shard(text)
  local index, count = text:match("^(%d%d?%d?%d?)/(%d%d?%d?%d?)$")
  index, count = tonumber(index), tonumber(count)
  if index and index >= 1 and index <= count then
    return { index = index, count = count }
  end
  return nil, ("expected I/N with I from 1 to N, such as 2/4, not '%s'"):format(text)
end

---@param text string
---@return string?, string?
local function utf8_text(text)
  if utf8.len(text) then
    return text
  end
  return nil, "an argument is not valid UTF-8"
end

---An option that says what to work on. Given twice, argparse would drop the first, and a verdict would leave it out.
---@param command table
---@param name string
---@param help string
---@return table option
local function single_option(command, name, help)
  return command:option(name, help):overwrite(false)
end

---@param command table
local function add_format(command)
  command
    :option("--format", "How to print the result.")
    :choices({ "text", "json", "jsonl", "csv", "html" })
    :default("text")
end

---@param command table
local function add_params(command)
  local help = "Set params.NAME for the rule file. May be repeated."
  command:option("--param", help):argname("NAME=VALUE"):count("*"):convert(utf8_text)
end

---@param command table
local function add_access(command)
  command:flag("--verbose", "Log each request to standard error, without headers or documents.")
  single_option(command, "--endpoint", "The account's address, to sign in with Entra ID."):argname("URL")
  command:option("--auth", "How to get an Entra ID token."):choices({ "cli", "secret", "workload", "managed-identity" })
  command:option("--ca-file", "Trust this certificate, as for an emulator."):argname("FILE")
  local budget = "Request units a second for each container. The default is half of its throughput."
  command:option("--max-ru", budget):argname("N"):convert(positive)
  command:option("--priority", "With low, the service throttles cosmid before the app."):choices({ "low", "high" })
  command
    :option("--timeout", "Give up on one request after this long. The default is 65.")
    :argname("SECONDS")
    :convert(positive)
end

---@param command table
local function add_source(command)
  local live = "A live database. The account comes from COSMOS_CONNECTION_STRING, or from --endpoint."
  single_option(command, "--database", live):argname("NAME"):convert(utf8_text)
  single_option(command, "--file", "An export, or - for standard input."):argname("EXPORT"):convert(utf8_text)
  single_option(command, "--container", "Only this container and its entities."):argname("NAME"):convert(utf8_text)
end

---@param command table
local function add_selection(command)
  command:option("--only", "Only this tenant. May be repeated."):argname("NAME"):count("*")
  single_option(command, "--partition", "Only this value of the partition key's first level.")
    :argname("VALUE")
    :convert(utf8_text)
end

---@param command table
local function add_planning(command)
  command:argument("rules", "The rule file."):argname("RULES"):convert(utf8_text)
  add_source(command)
  single_option(command, "--tenants", "A Lua list of databases or exports."):argname("FILE"):convert(utf8_text)
  add_params(command)
  add_selection(command)
  command:flag("--full", "Read every document of the rules' containers, even where the server could filter.")
  command:flag("--reverse", "Go from the rules' `to` back to their `from`.")
  add_access(command)
  add_format(command)
end

---@param command table
---@param writes? boolean
local function add_run(command, writes)
  command:argument("run", "The run file."):argname("FILE")
  add_selection(command)
  if writes then
    command:flag("--writers-stopped", "Confirm that nothing else writes to a multi-write account.")
  end
  add_access(command)
  add_format(command)
end

---@type { [1]: string, [2]: string, [3]: fun(command: table) }[]
cli.COMMANDS = {
  { "audit", "Count what would change, and give a verdict. Read only.", add_planning },
  {
    "plan",
    "Audit, and save the result as a run file for review.",
    function(command)
      single_option(command, "--run", "The run file to create, or an unfinished one to go on with.")
        :argname("FILE")
        :count(1)
      add_planning(command)
    end,
  },
  {
    "apply",
    "Carry a plan out. Run it again to resume.",
    function(command)
      command:flag("--partial", "Move what can be moved, even while some documents need a decision.")
      local out = "For a plan of an export: the file to write. For several, a folder."
      single_option(command, "--out", out):argname("EXPORT")
      single_option(command, "--shard", "Move only share I of N of the logical partitions.")
        :argname("I/N")
        :convert(shard)
      add_run(command, true)
    end,
  },
  { "verify", "Read everything again, and check the result.", add_run },
  {
    "revert",
    "Move the documents back, keeping the edits made since.",
    function(command)
      add_run(command, true)
    end,
  },
  {
    "report",
    "Show what a run holds and how far it got.",
    function(command)
      command:argument("runs", "A run file, or the copies that shards have worked on."):argname("FILE"):args("+")
      add_format(command)
    end,
  },
  {
    "init",
    "Print a rule file, learnt from documents or from the EF model.",
    function(command)
      single_option(command, "--model", "The output of ModelDump.cs."):argname("DUMP.json")
      add_source(command)
      add_access(command)
    end,
  },
  {
    "test",
    "Run the examples in a rule file.",
    function(command)
      command:argument("rules", "The rule file."):argname("RULES")
      add_params(command)
    end,
  },
  {
    "pin",
    "Print an xUnit theory that pins the id format in the app.",
    function(command)
      command:argument("rules", "The rule file."):argname("RULES")
      add_params(command)
    end,
  },
  {
    "switch",
    "Say whether the switch is on in a project or runtimeconfig.json.",
    function(command)
      command:argument("path", "A project file, Directory.Build.props or runtimeconfig.json."):argname("PATH")
      command:flag("--set", "Turn it on, and change nothing else.")
    end,
  },
  {
    "id",
    "Print the id that an EF version generates.",
    function(command)
      command:option("--ef", "The major version: 3, 5 to 11, or 11+switch."):argname("VERSION"):count(1)
      command:flag("--switch", "With the switch on.")
      command
        :argument("parts", "The id's values, the type first if it has one. Put -- before one that starts with -.")
        :argname("PART")
        :args("+")
    end,
  },
  {
    "run",
    "Run a Lua script with cosmid's modules loaded.",
    function(command)
      command:argument("script", "The script."):argname("SCRIPT")
      command:argument("arguments", "Its arguments."):argname("ARG"):args("*")
    end,
  },
  { "repl", "Start an interactive Lua prompt with cosmid's modules loaded.", function() end },
}

---@param only? string a command; defining no other starts the program sooner
---@return table parser
function cli.parser(only)
  local parser = argparse("cosmid", "Audit and rewrite the Cosmos DB ids that an EF Core upgrade changes.")
  parser:epilog("Exit codes: 0 done or nothing to change, 1 error, 2 documents need rewriting, 3 a decision is needed.")
  parser:command_target("command"):help_max_width(80):usage_max_width(80)
  parser:flag("--version", "Print the version."):action(function()
    print("cosmid " .. system.version)
    os.exit(0, true)
  end)
  for _, definition in ipairs(cli.COMMANDS) do
    if definition[1] == (only or definition[1]) then
      definition[3](parser:command(definition[1], definition[2]))
    end
  end
  return parser
end

---@param arguments string[]
---@return table options
function cli.parse(arguments)
  local only
  for _, definition in ipairs(cli.COMMANDS) do
    only = definition[1] == arguments[1] and definition[1] or only
  end
  if only == "run" and arguments[2] and arguments[2]:sub(1, 1) ~= "-" then
    table.insert(arguments, 2, "--") -- whatever follows the script is the script's
  end
  local options = cli.parser(only):parse(arguments)
  options.only = options.only and options.only[1] and options.only or nil
  options.params = {}
  for _, param in ipairs(options.param or {}) do
    local name, value = param:match("^([^=]+)=(.*)$")
    options.params[name or failure.raise("--param takes NAME=VALUE, not %q", param)] = value
  end
  return options
end

return cli

-- Runs every lua and sh block of README.md and docs/. A page's blocks run in order in one scratch folder, which holds
-- rules/, scripts/, and the sample shop as rules.lua, shop.jsonl and the simulator's database `shop`.
--
-- A lua block whose first line is `-- NAME.lua` is saved under that name. One that returns `entities` is loaded as a
-- rule file, a saved one that returns a list as a tenants file, and any other is run. In an sh block each command must
-- exit 0, unless its line ends in `# exit N`.
local fleet = require("cosmid.fleet")
local model = require("cosmid.rules.model")
local sandbox = require("cosmid.rules.sandbox")
local shell_word = require("cosmid.text").shell_word
local uv = require("luv")
local world = require("spec.support.world")

-- These build, install or test cosmid itself, which .ci/run does. Here they are only checked for their syntax, and for
-- the script that they name.
local RUN_BY_CI = { "scripts/[%w-]+%f[%s%z]", "%.ci/run", "cmake ", "ctest ", "build/", "sudo " }

-- A test reaches only the servers that it starts. Show such commands in a text block.
local LEAVES_LOOPBACK =
  { "%-%-endpoint", "%-%-auth", "endpoint%s*=", "auth%s*=", "AccountEndpoint=", "%f[%w]az ", "curl ", "wget " }

-- Counts the errors that a pipe or a `&&` would hide.
local WRAPPER = [[
#!/bin/sh
%s "$@"
status=$?
if [ $status = 1 ] || [ $status -gt 3 ]; then echo "cosmid $*" >>%s; fi
exit $status
]]

local function read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

local function blocks_of(markdown)
  local blocks, open, number = {}, nil, 0
  for line in (markdown .. "\n"):gmatch("(.-)\r?\n") do
    number = number + 1
    local indent, language = line:match("^(%s*)```(%S*)")
    if open and language == "" then
      blocks[#blocks + 1], open = open, nil
    elseif open then
      open.code = open.code .. line:sub(#open.indent + 1) .. "\n"
    elseif language then
      assert(language ~= "bash" and language ~= "shell" and language ~= "", ("line %d: say sh or text"):format(number))
      open = { language = language, line = number, indent = indent, code = "" }
    end
  end
  assert(not open, "a block is not closed")
  return blocks
end

local function leaves_loopback(code)
  for _, pattern in ipairs(LEAVES_LOOPBACK) do
    if code:find(pattern) then
      return code:match(pattern)
    end
  end
end

local function require_loopback(code)
  local found = leaves_loopback(code)
  assert(not found, ("%q would reach beyond the simulator: use a text block"):format(found))
end

local function is_run_by_ci(command)
  local program = command:gsub("^%s*", ""):gsub("%f[%S][%u_]+=%b'' ", ""):gsub("%f[%S][%u_]+=%S* ", ""):gsub("^%./", "")
  for _, pattern in ipairs(RUN_BY_CI) do
    if program:find("^" .. pattern) then
      local script = program:match("^scripts/%S+") or program:match("^%.ci/%S+")
      assert(not script or uv.fs_access(script, "x"), ("%s is not an executable file"):format(script))
      return true
    end
  end
  return false
end

-- A command ends at the first line after which the shell has nothing to say about its syntax.
local function commands_of(w, code)
  local commands, pending = {}, ""
  for line in code:gmatch(".-\n") do
    pending = (pending ~= "" or line:find("^%s*[^%s#]")) and pending .. line or ""
    if pending ~= "" and not line:find("\\\n") and w:run({ "-n", program = "bash", stdin = pending }).err == "" then
      commands[#commands + 1], pending = pending, ""
    end
  end
  assert(pending == "", "not a whole command: " .. pending)
  return commands
end

local function run_sh(w, code)
  local script = { "source ~/.variables", 'expect() { [ "$1" = "$2" ] || { echo "exit $1: $3" >&2; exit 1; }; }' }
  local errors_stated = 0
  for _, command in ipairs(commands_of(w, code)) do
    if not is_run_by_ci(command) then
      require_loopback(command)
      local status = command:match("# exit (%d+)%s*\n") or "0"
      errors_stated = errors_stated + (status == "1" and 1 or 0)
      script[#script + 1] = ("%sexpect $? %s %s"):format(command, status, shell_word(command))
    end
  end
  script[#script + 1] = "wait; export -p >~/.variables"
  w:write(".errors", "")
  w:expect(0, { w:write(".block.sh", table.concat(script, "\n")), program = "bash" })
  local errors = w:read(".errors")
  assert(select(2, errors:gsub("\n", "")) <= errors_stated, "failed unseen: " .. errors)
end

local function check_rules(w, name)
  for _, entity in ipairs(model.load(w:path(name)).entities) do
    if entity.examples[1] then
      return w:expect(0, "test", name)
    end
  end
end

local function run_lua(w, code)
  local saved = code:match("^%-%- ([%w_./-]+%.lua)%s*\n")
  local name = saved or "block.lua"
  os.execute("mkdir -p " .. shell_word(w:path(name):match("^(.*)/")))
  w:write(name, code)
  local is_loaded, value = pcall(sandbox.run, w:path(name), {}, {})
  value = is_loaded and type(value) == "table" and value or {}
  if value.entities or ("\n" .. code):find("\nreturn {.*entities%s*=") and not value[1] then
    check_rules(w, name)
  elseif saved and value[1] then
    fleet.entries({ tenants = w:path(name), rules = "rules.lua" })
    if leaves_loopback(code) then
      os.remove(w:path(name))
    end
  else
    require_loopback(code)
    w:expect(0, "run", name)
  end
end

local function run_page(markdown)
  local w <close> = world.live()
  w.sim:load_file("shop", "Orders", world.root .. "/scripts/sample/shop.jsonl")
  local setup =
    'mkdir .bin; touch .variables; cp -R "$0/rules" "$0/scripts" .; cp scripts/sample/{rules.lua,shop.jsonl} .'
  w:expect(0, { "-ec", setup, world.root, program = "bash" })
  w:write(".bin/cosmid", WRAPPER:format(shell_word(world.executable), shell_word(w:path(".errors"))))
  assert(uv.fs_chmod(w:path(".bin/cosmid"), tonumber("700", 8)))
  w.env.PATH, w.env.LUA_PATH = w:path(".bin") .. ":" .. os.getenv("PATH"), world.root .. "/?.lua;;"
  for _, block in ipairs(blocks_of(markdown)) do
    local run = ({ lua = run_lua, sh = run_sh })[block.language]
    if run then
      local ok, problem = pcall(run, w, block.code)
      assert(ok, ("the block at line %d: %s"):format(block.line, problem))
    end
  end
end

describe("the examples in", function()
  local pages = { "README.md" }
  for name in uv.fs_scandir_next, assert(uv.fs_scandir("docs")) do
    pages[#pages + 1] = name:find("%.md$") and "docs/" .. name
  end
  for _, page in ipairs(pages) do
    it(page .. " run", function()
      run_page(read(page))
    end)
  end
end)

describe("the test of the docs", function()
  it("carries files and variables from block to block", function()
    run_page(
      "```sh\nexport A=1\ncat >made <<END\nfalse\nEND\n```\n"
        .. '```sh\ntest "$A" = 1 &&\n  test -s made\ncosmid audit rules.lua \\\n  --database shop # exit 2\n```'
    )
  end)

  for message, page in pairs({
    ["exit 2: cosmid audit"] = "```sh\ncosmid audit rules.lua --file shop.jsonl\ntrue\n```",
    ["exit 0: true"] = "```sh\ntrue # exit 3\n```",
    ["failed unseen"] = "```sh\ncosmid audit absent.lua --file shop.jsonl | cat\n```",
    ["not an executable"] = "```sh\nscripts/absent\n```",
    ["beyond the simulator"] = "```sh\necho --auth\n```",
    ["line 2: .*broken"] = '\n```lua\nerror("broken")\n```',
    ["unknown field"] = "```lua\nreturn { entities = { A = { contianer = 1 } } }\n```",
    ["either database or file"] = '```lua\n-- tenants.lua\nreturn { { name = "a" } }\n```',
  }) do
    it("fails with " .. message, function()
      assert.error_matches(function()
        run_page(page)
      end, message)
    end)
  end
end)

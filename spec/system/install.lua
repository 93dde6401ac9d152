-- cosmid as users install it, away from the checkout. .ci/run runs this; scripts/test does not, as it builds again.
local files = require("cosmid.files")
local world = require("spec.support.world")

local INSTALLED = {
  "share/bash-completion/completions/cosmid",
  "share/zsh/vendor-completions/_cosmid",
  "share/fish/vendor_completions.d/cosmid.fish",
  "share/man/man1/cosmid.1",
  "share/doc/cosmid/copyright",
  "share/doc/cosmid/docs/commands.md",
  "share/cosmid/lua/types/rules.lua",
}

local function shell(w, script, ...)
  return w:expect(0, { program = "bash", "--norc", "-ec", script, "bash", ... }).out
end

local function assert_works(w, prefix)
  local function cosmid(code, ...)
    return w:expect(code, { program = prefix .. "/bin/cosmid", ... }).out
  end
  for _, path in ipairs(INSTALLED) do
    assert(w:read(prefix .. "/" .. path), path .. " is not installed")
  end
  local sample = prefix .. "/share/cosmid/scripts/sample/"
  cosmid(2, "audit", sample .. "rules.lua", "--file", sample .. "shop.jsonl")
  cosmid(0, "plan", sample .. "rules.lua", "--file", sample .. "shop.jsonl", "--run", "shop.run")
  cosmid(0, "apply", "shop.run", "--out", "migrated.jsonl")
  cosmid(0, "verify", "shop.run")
  local expected = w:read(sample .. "shop.jsonl"):gsub("%^23", "#"):gsub("%^3F", "?")
  assert.equal(expected, w:read("migrated.jsonl"))
  assert.matches("</html>", cosmid(0, "report", "shop.run", "--format", "html"))
  assert.equal(shell(w, 'ls "$1"', world.root .. "/rules"), shell(w, 'ls "$1"', prefix .. "/share/cosmid/rules"))
end

local function pack(w, generator)
  shell(w, 'cpack -G "$1" --config "$2/CPackConfig.cmake" -B .', generator, files.folder(world.executable))
end

describe("an installed cosmid migrates the sample export", function()
  it("from the .deb", function()
    local w <close> = world.new()
    pack(w, "DEB")
    local depends = shell(w, "dpkg-deb --extract cosmid_*.deb root; dpkg-deb --field cosmid_*.deb Depends")
    for _, library in ipairs({ "libcurl", "libedit", "libsqlite3" }) do
      assert.matches(library, depends, 1, true)
    end
    assert_works(w, w:path("root/usr"))
  end)

  it("from the tarball", function()
    local w <close> = world.new()
    pack(w, "TGZ")
    shell(w, "mkdir root; tar -xf cosmid-*.tar.gz -C root --strip-components 1")
    assert_works(w, w:path("root"))
  end)

  it("from a clone of the last commit", function()
    local w <close> = world.new()
    local script = [[
      git config --global safe.directory '*' # HOME is the scratch folder
      git clone --quiet "file://$1" clone
      cmake -S clone -B clone/build
      cmake --build clone/build --parallel "$(nproc)"
      cmake --install clone/build --prefix root
      rm -rf clone]]
    shell(w, script, world.root)
    assert_works(w, w:path("root"))
  end)
end)

local cjson = require("cjson")
local uv = require("luv")
local world = require("spec.support.world")

local NAME = "Microsoft.EntityFrameworkCore.EscapeIllegalCosmosIdCharacters"

-- In these texts, ITEM is the element's name and NAME the switch's.
local function spell(text)
  return (text:gsub("ITEM", "RuntimeHostConfigurationOption"):gsub("NAME", NAME))
end

local function project(items)
  return spell("<Project>\n  <ItemGroup>\n    " .. items .. "\n  </ItemGroup>\n</Project>\n")
end

local ON, OFF = '<ITEM Include="NAME" Value="true" />', '<ITEM Include="NAME" Value="false" />'

describe("switch", function()
  local w
  before_each(function()
    w = world.new()
    w:write("Directory.Build.props", "<Project />") -- the search for these stops here
    w:write("Directory.Build.targets", "<Project />")
  end)
  after_each(function()
    w:__close()
  end)

  local function state(path)
    return w:expect(0, "switch", path).out:match("^The switch is (%a+) ")
  end

  -- Sets the switch twice, and returns the file.
  local function set(name, content)
    w:expect(0, "switch", w:write(name, content), "--set")
    local once = w:read(name)
    w:expect(0, "switch", name, "--set")
    assert.same({ "on", once }, { state(name), w:read(name) })
    return once
  end

  it("finds it however the XML is written, and then leaves the file alone", function()
    for _, items in ipairs({
      ON,
      "<ITEM Value = 'True'\n Label='a>b' Include='NAME'></ITEM>",
      '<ITEM Include="Other;NAME"><Value> true </Value></ITEM>',
      OFF .. '<ITEM Update="NAME" Value="true"/>',
      ON .. '<ITEM Remove="System.*;a%[" />',
      "<!-- " .. OFF .. " -->" .. ON .. "<!-- " .. OFF .. " -->",
    }) do
      assert.equal("on", state(w:write("a.csproj", project(items))), items)
      assert.equal(project(items), set("a.csproj", project(items)))
    end
  end)

  it("is off unless every build has it, and can then be set", function()
    for _, items in ipairs({
      "",
      OFF,
      ON .. OFF,
      "<!-- " .. ON .. " -->",
      "<A><![CDATA[" .. ON .. "]]></A>",
      '<ITEM Include="NAME" />',
      '<ITEM Include="NAME2" Value="true" />',
      '<ITEM Update="NAME" Value="true" />',
      '<ITEM Include="NAME" Value="$(Escape)" />',
      ON .. '<ITEM Remove="NAME" />',
      ON .. '<ITEM Remove="@(ITEM)" />',
      ON .. '<ITEM Remove="Other;Microsoft.*" />',
      '<ITEM Include="NAME" Exclude="NAME" Value="true" />',
      [[<ITEM Include="NAME" Value="true" Condition="'$(Configuration)' == 'Debug'" />]],
      '</ItemGroup><ItemGroup Condition="false">' .. ON,
      ON .. '<ITEM Include="NAME" Value="false" Condition="$(Old)" />',
    }) do
      assert.equal("off", state(w:write("a.csproj", project(items))), items)
      set("a.csproj", project(items))
    end
  end)

  it("changes only the value of a false entry, unless other options share it", function()
    assert.equal(project(ON), set("a.csproj", project(OFF)))
    assert.truthy(set("a.csproj", project('<ITEM Include="Other;NAME" Value="false" />')):find('"false"'))
  end)

  it("keeps the encoding, the line endings and the indentation", function()
    local head, tail = "<Project>\r\n\t<A>~</A>\r\n", "</Project>\r\n<!-- </Project> -->"
    local added = spell("\t<ItemGroup>\r\n\t\t" .. ON .. "\r\n\t</ItemGroup>\r\n")
    for mark, encoding in pairs({
      [""] = { "%0", "\xE9" },
      ["\xEF\xBB\xBF"] = { "%0", "😀" },
      ["\xFF\xFE"] = { "%0\0", "\x3D\xD8\0\xDE" },
      ["\xFE\xFF"] = { "\0%0", "\xD8\x3D\xDE\0" },
    }) do
      local function encode(text)
        return mark .. text:gsub("[^~]", encoding[1]):gsub("~", encoding[2])
      end
      assert.equal(encode(head .. added .. tail), set("a.csproj", encode(head .. tail)))
    end
  end)

  it("fills an empty project", function()
    assert.equal(project(ON):sub(1, -2), set("Directory.Build.props", "<Project/>"))
  end)

  it("keeps the file's mode and a link to it", function()
    assert(uv.fs_chmod(w:path(w:write("real.props", project(""))), tonumber("664", 8)))
    assert(uv.fs_symlink("real.props", w:path("a.csproj")))
    w:expect(0, "switch", "a.csproj", "--set")
    assert.equal("on", state("real.props"))
    assert.equal("link", uv.fs_lstat(w:path("a.csproj")).type)
    assert.equal(tonumber("664", 8), uv.fs_stat(w:path("real.props")).mode & 511)
  end)

  it("reads the files that a build of the project reads", function()
    assert(uv.fs_mkdir(w:path("app"), 448))
    w:write("app/a.csproj", project(""))
    assert.equal("off", state("app"))
    w:write("app/runtimeconfig.template.json", spell('{"configProperties":{"NAME":true}}'))
    assert.equal("on", state("app/"))
    w:write("Directory.Build.props", project(OFF))
    assert.equal("off", state("app"))
    w:write("Directory.Build.props", project(ON))
    assert.equal("on", state("app"))
    w:write("Directory.Build.targets", project(OFF))
    assert.truthy(w:expect(1, "switch", "app", "--set").err:find("line 3 of .*Directory.Build.targets"))
    assert.equal(project(""), w:read("app/a.csproj"))
  end)

  it("reports each project of a folder, and sets only a named one", function()
    w:write("a.csproj", project(ON))
    w:write("b.fsproj", project(""))
    assert.truthy(w:expect(0, "switch", ".").out:find("is on for a.csproj.*is off for b.fsproj"))
    assert.truthy(w:expect(1, "switch", ".", "--set").err:find("name the one"))
  end)

  it("reads runtimeconfig.json", function()
    for properties, wanted in pairs({
      ['"NAME": true'] = "on",
      ['"a": "}//\\"", "b": [{}], "NAME" : /* yes */ "True"'] = "on",
      ['"NAME": false'] = "off",
      ['// "NAME": true\n'] = "off",
      ['"inner": { "NAME": true }'] = "off",
    }) do
      local content = spell('{ "runtimeOptions": { "configProperties": { ' .. properties .. " } } }")
      assert.equal(wanted, state(w:write("app.runtimeconfig.json", content)), properties)
      assert.equal(wanted == "on", set("app.runtimeconfig.json", content) == content)
    end
    assert.equal("off", state(w:write("app.runtimeconfig.json", spell('{"configProperties":{"NAME":true}}'))))
  end)

  it("adds to runtimeconfig.json in its own style", function()
    local head, tail = '{\r\n    "runtimeOptions": {', '\r\n        "tfm": "net11.0" // new\r\n    }\r\n}'
    local added = spell('\r\n        "configProperties": {\r\n            "NAME": true\r\n        },')
    assert.equal(head .. added .. tail, set("app.runtimeconfig.json", head .. tail))
    local properties = { configProperties = { [NAME] = true } }
    assert.same({ runtimeOptions = properties }, cjson.decode(set("app.runtimeconfig.json", "{}")))
    assert.same(properties, cjson.decode(set("runtimeconfig.template.json", '{"configProperties":{ }}')))
  end)

  it("refuses what it cannot read, and leaves it alone", function()
    for _, case in ipairs({
      { "a.csproj", "<Project>\n<ItemGroup>\n</Project>", "line 3" },
      { "a.csproj", "<Project><!-- ", "not well formed" },
      { "a.csproj", "<Project>", "never closed" },
      { "a.csproj", "", "is no project file" },
      { "a.csproj", "<\0P\0", "UTF-16" },
      { "appsettings.json", "{}", "is no runtimeconfig.json" },
      { "runtimeconfig.json", '{"runtimeOptions":', "not a JSON object" },
      { "runtimeconfig.json", '{"runtimeOptions":null}', "is not an object" },
    }) do
      assert.truthy(w:expect(1, "switch", w:write(case[1], case[2]), "--set").err:find(case[3], 1, true), case[2])
      assert.equal(case[2], w:read(case[1]))
    end
    w:expect(1, "switch", "absent.csproj")
  end)
end)

-- The benchmarks: `cosmid run spec/bench/main.lua [PART...]`, from the project's root. scripts/bench does that.
package.path = "./?.lua;" .. package.path

local PARTS = { "exports", "rewrites", "memory", "breadth" }

for _, part in ipairs(select("#", ...) > 0 and { ... } or PARTS) do
  require("cosmid.schema").value("the part to run", part, PARTS)
  require("spec.bench." .. part)()
end

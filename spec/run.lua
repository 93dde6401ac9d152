-- Runs busted inside the host: `cosmid run spec/run.lua [busted options]`, from the project's root.
package.path = "./?.lua;" .. package.path
require("busted.runner")({ standalone = false })

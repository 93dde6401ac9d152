-- Commits a run together with its session tokens, so that a later process reads nothing older than a recorded write.
-- A commit takes in the outcomes of every container that is being worked on, so it needs the tokens of them all.
local tenants = require("cosmid.run.tenants")

local checkpoint = {}

---@type table<cosmid.Route, boolean>
local active = {}

---@param route cosmid.Route
local function save_session(route)
  route.scope.session = route.container.session:text()
  tenants.save_scope(route.run, route.scope)
end

---@param route cosmid.Route
function checkpoint.enter(route)
  active[route] = true
end

---@param route cosmid.Route
function checkpoint.leave(route)
  active[route] = nil
  save_session(route)
end

---@param run cosmid.Run
function checkpoint.commit(run)
  for route in pairs(active) do
    save_session(route)
  end
  run:commit()
end

return checkpoint

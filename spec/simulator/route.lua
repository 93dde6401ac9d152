-- Works out what a request asks for, and what its signature must cover.
local account = require("spec.simulator.account")
local memo = require("spec.simulator.memo")
local refuse = require("spec.simulator.reply").refuse

local route = {}

function route.unescape(text)
  return (text:gsub("%%(%x%x)", function(digits)
    return string.char(tonumber(digits, 16))
  end))
end

local TRUE = { ["true"] = true, True = true }

function route.flag(request, header)
  return TRUE[request.headers[header]]
end

local SHAPES = {
  [""] = true,
  offers = true,
  ["offers/*"] = true,
  dbs = true,
  ["dbs/*"] = true,
  ["dbs/*/colls"] = true,
  ["dbs/*/colls/*"] = true,
  ["dbs/*/colls/*/pkranges"] = true,
  ["dbs/*/colls/*/docs"] = true,
  ["dbs/*/colls/*/docs/*"] = true,
}

local parse_target = memo(function(target)
  local parts, shape = {}, {}
  for part in target:match("^[^?#]*"):gmatch("[^/]+") do
    parts[#parts + 1] = route.unescape(part)
    shape[#parts] = #parts % 2 == 1 and part or "*"
  end
  local last_name = #parts - #parts % 2
  parts.shape = table.concat(shape, "/")
  parts.type = parts[#parts - 1 + #parts % 2] or ""
  parts.link = table.concat(parts, "/", 1, last_name)
  parts.rid_link = (parts[last_name] or ""):lower()
  return parts
end, 10000)

local POINT_KINDS = { GET = "read", PUT = "replace", DELETE = "delete" }

local function is_query(request)
  return route.flag(request, "x-ms-documentdb-isquery") or request.headers["content-type"] == "application/query+json"
end

local function document_kind(request)
  if request.id then
    return POINT_KINDS[request.method]
  elseif request.method ~= "POST" then
    return request.method == "GET" and "feed" or nil
  elseif route.flag(request, "x-ms-cosmos-is-batch-request") then
    return "batch"
  elseif route.flag(request, "x-ms-cosmos-is-query-plan-request") then
    return "plan"
  elseif is_query(request) then
    return "query"
  end
  return route.flag(request, "x-ms-documentdb-is-upsert") and "upsert" or "create"
end

local READ_ONLY_KINDS = { [""] = "account", pkranges = "pkranges", offers = "offers" }

local function kind_of(request)
  if request.type == "docs" then
    return document_kind(request)
  elseif request.method == "GET" or (request.method == "POST" and is_query(request)) then
    return READ_ONLY_KINDS[request.type] or "metadata"
  elseif not READ_ONLY_KINDS[request.type] and request.method == (request.is_list and "POST" or "DELETE") then
    return "manage"
  end
end

local WRITES = { batch = true, create = true, upsert = true, replace = true, delete = true, manage = true }

-- Adds kind, writes, type, link, by_rid, is_list, id, and the database and container names, to the request.
function route.resolve(request)
  local parts = parse_target(request.target)
  if not SHAPES[parts.shape] then
    refuse(400, "Request url is invalid.")
  end
  request.type, request.link, request.is_list = parts.type, parts.link, #parts % 2 == 1
  if parts.type == "offers" then
    request.id, request.link = parts[2], parts.rid_link
  else
    request.database, request.container, request.id = parts[2], parts[4], parts[6]
  end
  local database = account.by_rid[request.database]
  if database then
    -- A _self path is signed with its last resource id alone, in lower case.
    local container = account.by_rid[request.container]
    request.by_rid, request.link, request.database = true, parts.rid_link, database.id
    request.container = container and container.id or request.container
  end
  request.kind = kind_of(request) or refuse(405, "The method is not allowed for this resource.")
  request.writes = WRITES[request.kind]
end

return route

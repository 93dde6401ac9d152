-- Session tokens, and the choice of which state a read sees.
local refuse = require("spec.simulator.reply").refuse
local settings = require("spec.simulator.settings")

local consistency = {}

local LEVELS = { Eventual = 1, ConsistentPrefix = 2, Session = 3, BoundedStaleness = 4, Strong = 5 }

local function level_of(request)
  local level = LEVELS[request.headers["x-ms-consistency-level"] or settings.consistency]
  if not level or level > LEVELS[settings.consistency] then
    refuse(400, "The consistency level in the request is invalid, or stronger than the account's.")
  end
  return level
end

-- The highest LSN that the request holds for this range or its ancestors. Other ranges' tokens say nothing about it.
local function token_lsn(header, range)
  local highest = 0
  for token in header:gmatch("[^,]+") do
    local id, lsn, regions = token:match("^(%d+):%-?%d+#(%d+)(.*)$")
    if not id or regions:gsub("#%d+=%-?%d+", "") ~= "" then
      refuse(400, "The session token provided '" .. token .. "' is invalid.")
    elseif range.lineage[id] then
      highest = math.max(highest, tonumber(lsn))
    end
  end
  return highest
end

local function not_available()
  refuse(404, "The read session is not available for the input session token.", 1002)
end

-- The LSN at which to serve a read, and the factor on its charge: the two strong levels read two replicas.
function consistency.view(request, store, range)
  local level, stale = level_of(request), settings.stale_replica
  if level > LEVELS.Session then
    return store.lsn, 2
  end
  local wanted = level == LEVELS.Session and token_lsn(request.headers["x-ms-session-token"] or "", range) or 0
  if wanted > store.lsn then
    not_available()
  elseif not stale then
    return store.lsn, 1
  end
  local replica = math.max(store.settled_lsn, store.lsn - (stale.lag or store.lsn))
  -- Only once for each token and range, so that even a rate of 1 lets a retry through.
  if wanted > replica and range.refused_lsn ~= wanted and math.random() < (stale.not_available or 0) then
    range.refused_lsn = wanted
    not_available()
  end
  return math.max(replica, wanted), 1
end

-- Adds the headers that every reply about documents has.
function consistency.stamp(result, store, range, lsn)
  local lines = "%sx-ms-session-token: %s:-1#%d\r\nx-ms-documentdb-partitionkeyrangeid: %s\r\n"
    .. "x-ms-resource-usage: documentSize=%d;documentsSize=%d;documentsCount=%d;collectionSize=%d;\r\n"
  local kilobytes = store.bytes // 1024
  result.headers =
    lines:format(result.headers or "", range.id, lsn, range.id, kilobytes // 1024, kilobytes, store.count, kilobytes)
  return result
end

return consistency

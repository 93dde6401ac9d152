-- The part of a container that one page reads, and the continuation tokens that say where to go on.
--
-- A scope is { range, min, max, key, walks, after, taken }: hashes in [min, max), document numbers above `after`, and
-- `taken` results so far. Numbers do not depend on ranges, so a parent's token serves its children unchanged.
local Ranges = require("spec.simulator.ranges")
local keys = require("spec.simulator.keys")
local refuse = require("spec.simulator.reply").refuse
local route = require("spec.simulator.route")

local scope = {}

local TOKEN = '{"token":"+RID:~%s#RT:%d#TRC:%d","range":{"min":"%s","max":"%s"}}'
local TOKEN_PATTERN = '^{"token":"%+RID:~(.-)#RT:(%d+)#TRC:(%d+)","range":{"min":"(%x*)","max":"(%x*)"}}$'

local function parse_token(container, token)
  if not token or token == "" then
    return { after = 0, taken = 0 }
  end
  local rid, after, taken, min, max = token:match(TOKEN_PATTERN)
  if rid ~= container.rid or not (math.tointeger(after) and math.tointeger(taken)) then
    refuse(400, "Invalid Continuation Token")
  end
  min, max = Ranges.parse_bound(min), Ranges.parse_bound(max)
  return { after = math.tointeger(after), taken = math.tointeger(taken), min = min, max = max }
end

-- After a merge, a client narrows the new range to the bounds that its token belongs to.
local function bounds(headers, range)
  local first, last = headers["x-ms-start-epk"], headers["x-ms-end-epk"]
  if not (first or last) then
    return range.min, range.max
  elseif headers["x-ms-read-key-type"] ~= "EffectivePartitionKeyRange" then
    refuse(400, "Effective partition key bounds need x-ms-read-key-type: EffectivePartitionKeyRange.")
  end
  local min, max = Ranges.parse_bound(first), Ranges.parse_bound(last)
  if min < range.min or max > range.max then
    refuse(410, "The bounds lie outside the partition key range.", 1002)
  end
  return min, max
end

function scope.of_request(request, container)
  local headers, ranges = request.headers, container.ranges
  local result, range_id =
    parse_token(container, headers["x-ms-continuation"]), headers["x-ms-documentdb-partitionkeyrangeid"]
  if headers["x-ms-documentdb-partitionkey"] then
    result.key = keys.of_request(container, request)
    result.range, result.min, result.max = ranges:holding(keys.hash(result.key)), 0, keys.SPACE
  elseif range_id then
    result.range = ranges:get(range_id:match("[^,]*$"))
    result.min, result.max = bounds(headers, result.range)
  elseif request.kind == "feed" or route.flag(request, "x-ms-documentdb-query-enablecrosspartition") then
    result.walks, result.min = true, result.min or 0
    result.range = ranges:holding(result.min) or refuse(400, "Invalid Continuation Token")
    result.max = result.max or result.range.max
  else
    refuse(400, "Cross partition query is required but disabled. Set x-ms-documentdb-query-enablecrosspartition.")
  end
  return result
end

-- The token for the next page, if there is one. `after` is nil once this scope has been read to its end.
function scope.continuation(container, current, after, taken)
  local min, max = current.min, current.max
  if not after then
    if not current.walks or max == keys.SPACE then
      return nil
    end
    after, min, max = 0, max, container.ranges:holding(max).max
  end
  return TOKEN:format(container.rid, after, taken, Ranges.bound_text(min), Ranges.bound_text(max))
end

return scope

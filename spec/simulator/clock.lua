-- The service's wall clock, which tests move to expire documents and tokens or to skew signatures.
local settings = require("spec.simulator.settings")

local clock = {}

function clock.now()
  return os.time() + settings.clock_offset
end

local shown_time, shown_text

-- The present time in the form of RFC 1123.
function clock.date()
  local now = clock.now()
  if now ~= shown_time then
    shown_time, shown_text = now, os.date("!%a, %d %b %Y %H:%M:%S GMT", now)
  end
  return shown_text
end

local MONTHS = "MarAprMayJunJulAugSepOctNovDecJanFeb"

-- Epoch seconds of an RFC 1123 date, or nil. os.time would read it in the local time zone.
function clock.parse(date)
  local day, name, year, hour, minute, second = date:match("^%a%a%a, (%d%d) (%u%l%l) (%d+) (%d%d):(%d%d):(%d%d) GMT$")
  local at = name and MONTHS:find(name, 1, true)
  if not at then
    return nil
  end
  local month = at // 3
  year = year - month // 10
  local days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719469
  return ((days * 24 + hour) * 60 + minute) * 60 + second
end

return clock

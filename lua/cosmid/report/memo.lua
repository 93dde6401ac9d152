-- Names and advice repeat in row after row, so each is escaped once.
local MOST = 1000

---@param escape fun(value: string?): string
---@return fun(value: string?): string
return function(escape)
  local known, count, absent = {}, 0, escape(nil)
  return function(value)
    if not value then
      return absent
    elseif not known[value] then
      if count == MOST then
        known, count = {}, 0
      end
      known[value], count = escape(value), count + 1
    end
    return known[value]
  end
end

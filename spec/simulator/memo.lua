-- Remembers the results of a function of one string, for work that every request would repeat.
return function(compute, limit)
  local results, size = {}, 0
  return function(key)
    local result = results[key]
    if result == nil then
      result = compute(key)
      if size >= limit then
        results, size = {}, 0
      end
      results[key], size = result, size + 1
    end
    return result
  end
end

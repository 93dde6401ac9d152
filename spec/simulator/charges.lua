-- Request units. Microsoft publishes few figures, so these are fitted to its examples and to recorded replies.
local charges = { FAILED_OPERATION = 1.57 }

-- A create or a delete. A replace costs twice as much.
function charges.write(bytes)
  return 5.7 + 0.68 * bytes / 1024
end

-- 1 RU at 1 KB and 10 RU at 100 KB.
function charges.read(bytes)
  return 1 + math.max(0, bytes / 1024 - 1) * 9 / 99
end

-- `searched` counts the index entries that CONTAINS went through, and `loaded` the documents read without an index.
function charges.page(bytes, searched, loaded)
  return 2.3 + 0.015 * bytes / 1024 + 0.0002 * searched + 0.015 * loaded
end

return charges

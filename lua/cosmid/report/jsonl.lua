-- `--format jsonl`: one line for each document that is not ok, and nothing else.
local json = require("cosmid.native.json")

local LINE =
  '{"status":"%s","reason":%s,"tenant":%s,"container":%s,"entity":%s,"partition_key":%s,"id":%s,"new_id":%s}\n'

---@param value? string
---@return string
local function quote(value)
  return value and json.quote(value) or "null"
end

---@type cosmid.Renderer
return function(write, _, listed)
  for row in listed do
    local key = row.partition_key or "[]"
    write(
      LINE:format(
        row.status,
        quote(row.reason),
        quote(row.tenant),
        quote(row.container),
        quote(row.entity),
        key,
        quote(row.id),
        quote(row.new_id)
      )
    )
  end
end

-- `--format jsonl`: one line for each document that is not ok, and nothing else.
local json = require("cosmid.native.json")
local memo = require("cosmid.report.memo")
local text = require("cosmid.text")

local LINE =
  '{"status":"%s","reason":%s,"tenant":%s,"container":%s,"entity":%s,"partition_key":%s,"id":%s,"new_id":%s}\n'

---@param value? string
---@return string
local function quote(value)
  return value and text.printable(json.quote(value)) or "null"
end

---@type cosmid.Renderer
return function(write, _, listed)
  local common = memo(quote)
  for row in listed do
    local reason = common(row.reason)
    local tenant, container, entity = common(row.tenant), common(row.container), common(row.entity)
    local key = text.printable(row.partition_key or "[]")
    write(LINE:format(row.status, reason, tenant, container, entity, key, quote(row.id), quote(row.new_id)))
  end
end

-- What the fault test's documents must hold, worked out from templates and from the other writers' own records.
-- It uses none of cosmid's modules.
local ledger = {}

ledger.RULES = [[
local function entity(key, fields)
  fields.container, fields.key, fields.partition_key = "Orders", { "TenantId", "Mark", key }, { "TenantId" }
  return fields
end
local function once(change)
  return function(doc)
    if not doc.Done then
      change(doc)
      doc.Done = true
    end
  end
end
local step = entity("Rank", { transform = once(function(doc) doc.Rank = doc.Rank + 1 end) })
step.key = { "TenantId", "Chain", "Rank" }
return {
  from = { "ef8", "ef10" },
  to = "ef11",
  connection_mode = "direct",
  entities = {
    Line = entity("Sku", {}),
    Price = entity("Sku", { transform = once(function(doc) doc.Amount = doc.Amount * 100 end) }),
    Step = step,
    Stock = entity("Sku", {
      resolve = function(old, twin)
        twin.Count, twin.OldNote = twin.Count + old.Count, old.Note
        return twin
      end,
    }),
    Part = entity("Sku", { policy = "switch", app = "scanner" }),
  },
}
]]

-- Text that a careless JSON library would change.
local PAYLOAD = '"Big":18446744073709551615,"Cost":4.50,"Tags":[],"Nil":null'
local SMALL_PAYLOAD = '"Ticks":638843616001234567,"Tiny":1E-7,"Extra":{}'

-- For each kind: the id and the type before and after, the other members, and what a hook adds at the end.
local KINDS = {
  line = { old = "@|a^23b^3F", new = "@|a#b?", type = "Line", members = '"Sku":"a#b?"' },
  legacy = { old = "Line|@|c^23", new = "@|c#", type = "Line", members = '"Sku":"c#"', old_field = "Discriminator" },
  still = { old = "@|plain", new = "@|plain", type = "Line", members = '"Sku":"plain"' },
  stranded = { old = "@|3/8", new = "@|3^2F8", type = "Part", members = '"Sku":"3/8"' },
  stock = { old = "@|s^23", new = "@|s#", type = "Stock", members = '"Sku":"s#","Count":2' },
  price = {
    old = "@|p",
    new = "@|p",
    type = "Price",
    members = '"Sku":"p","Amount":7',
    new_members = '"Sku":"p","Amount":700',
    added = ',"Done":true',
  },
}

local function step_kind(rank)
  return {
    old = "chain|" .. rank,
    new = "chain|" .. rank + 1,
    type = "Step",
    members = '"Chain":"chain","Rank":' .. rank,
    new_members = '"Chain":"chain","Rank":' .. rank + 1,
    added = ',"Done":true',
  }
end

local function render(record, side, note, members, added)
  local kind = record.kind
  local field = side == "old" and kind.old_field or "$type"
  return ('{"id":"%s","TenantId":"%s","%s":"%s","Mark":"%s",%s,"Note":%d,%s%s}'):format(
    kind[side]:gsub("@", record.mark),
    record.tenant,
    field,
    kind.type,
    record.mark,
    members or kind.members,
    note,
    record.payload,
    added or ""
  )
end

function ledger.twin_text(record, note)
  return render(record, "new", note, nil, ',"Twin":true')
end

-- The sorted texts that a record must have on one side. `note` is nil once its document is deleted, and so is
-- `twin_note` while it has no twin.
function ledger.texts(record, side)
  local kind, texts = record.kind, {}
  if side == "new" and record.note and record.twin_note and kind.type == "Stock" then
    local members = kind.members:gsub('"Count":2', '"Count":4')
    return { render(record, "new", record.twin_note, members, ',"Twin":true,"OldNote":' .. record.note) }
  elseif record.note and side == "new" then
    texts[1] = render(record, "new", record.note, kind.new_members, kind.added)
  elseif record.note then
    texts[1] = render(record, "old", record.note)
  end
  if record.twin_note then
    table.insert(texts, ledger.twin_text(record, record.twin_note))
  end
  table.sort(texts)
  return texts
end

-- A random set of records, in three to five partitions.
function ledger.new()
  local records, names = {}, { "line", "line", "legacy", "still", "stranded", "stock", "stock", "price" }
  local function add(tenant, kind)
    local record = { mark = "m" .. #records + 1, tenant = tenant, kind = kind, note = 0 }
    record.payload = math.random(8) == 1 and PAYLOAD or SMALL_PAYLOAD
    record.twin_note = kind.type == "Stock" and math.random(3) > 1 and 0 or nil
    table.insert(records, record)
    return record
  end
  for partition = 1, math.random(3, 5) do
    local tenant, behind = "t" .. partition, nil
    for _ = 1, math.random(3, 8) do
      add(tenant, KINDS[names[math.random(#names)]])
    end
    for rank = 1, math.random(0, 3) do
      local record = add(tenant, step_kind(rank))
      record.behind, behind = behind, record -- the one that takes this one's old id
    end
  end
  return records
end

-- Whether a person has to step in before a record can reach a side.
function ledger.is_stuck(record, side)
  if not record.note then
    return false
  elseif side == "new" then
    return record.twin_note ~= nil and record.kind.type ~= "Stock"
  end
  return record.was_edited_after_hook or (record.behind ~= nil and ledger.is_stuck(record.behind, "old"))
end

-- Checks that each record's documents exist exactly once with their last written content, all on one side, and that
-- there is nothing else. With `goal`, they must be on that side unless they are stuck.
function ledger.check(records, stored, goal)
  local by_mark = {}
  for _, record in ipairs(records) do
    by_mark[record.mark] = {}
  end
  table.sort(stored)
  for _, text in ipairs(stored) do
    local found = by_mark[text:match('"Mark":"(%w+)"')] or error("a document that nobody wrote: " .. text, 0)
    table.insert(found, text)
  end
  for _, record in ipairs(records) do
    local found, allowed, is_right = table.concat(by_mark[record.mark], "\n"), {}, false
    for i, side in ipairs(goal and not ledger.is_stuck(record, goal) and { goal } or { "old", "new" }) do
      allowed[i] = table.concat(ledger.texts(record, side), "\n")
      is_right = is_right or allowed[i] == found
    end
    -- An app that adds a twin and deletes the old document has made the move itself, and revert may undo that.
    if record.had_late_twin and record.twin_note and not record.note and goal ~= "new" then
      is_right = is_right or found == render(record, "old", record.twin_note, nil, ',"Twin":true')
    end
    if not is_right then
      error(("%s should be\n%s\nbut is\n%s"):format(record.mark, table.concat(allowed, "\nor\n"), found), 0)
    end
  end
end

return ledger

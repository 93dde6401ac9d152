-- The other writers of the fault test: an app that edits, deletes and duplicates documents, and notes what it did.
local ledger = require("spec.faults.ledger")

local writers = {}

-- One of a record's stored documents, with its system properties.
local function pick_document(sim, record)
  local found = {}
  for _, text in ipairs(sim:documents("shop", "Orders")) do
    if text:find('"Mark":"' .. record.mark .. '"', 1, true) then
      table.insert(found, text)
    end
  end
  return found[math.random(math.max(#found, 1))]
end

local function is_twin(text)
  return text:find('"Twin":true', 1, true) ~= nil
end

local function is_merged(text)
  return text:find('"OldNote"', 1, true) ~= nil
end

function writers.edit(sim, record, note)
  local text = pick_document(sim, record)
  if not (text and sim:swap("shop", "Orders", text, (text:gsub('"Note":%d+', '"Note":' .. note)))) then
    return false
  end
  record[is_twin(text) and "twin_note" or "note"] = note
  if is_merged(text) or text:find('"Done":true', 1, true) then
    record.was_edited_after_hook = true
  end
  return true
end

function writers.delete(sim, record)
  local text = pick_document(sim, record)
  if not (text and sim:swap("shop", "Orders", text)) then
    return false
  end
  record[is_twin(text) and "twin_note" or "note"] = nil
  if is_merged(text) then
    record.note = nil
  end
  return true
end

-- The upgraded app misses the old document, and adds another. The create fails if the document has moved there.
function writers.duplicate(sim, record, note)
  local can_have_twin = record.kind.type == "Stock" or record.kind.members:find("a#b", 1, true)
  if not (can_have_twin and record.note) or record.had_late_twin or record.twin_note then
    return false
  end
  local ok, problem = pcall(sim.load, sim, "shop", "Orders", { ledger.twin_text(record, note) })
  if ok then
    record.twin_note, record.had_late_twin = note, true
  end
  return ok or not assert(problem:find("already exists"), problem)
end

return writers

-- Every reason that a document can be listed for, with its status and what to do next.
-- A run file stores the code and the detail, so a code is never renamed or removed.
local reasons = {}

reasons.STATUSES = { "ok", "kept", "rewrite", "blocked", "conflict", "unmatched", "unruled" }

---@class cosmid.Reason
---@field status string
---@field text string
---@field needs_decision boolean

---@type table<string, cosmid.Reason>
reasons.by_code = {}

---@param status string
---@param needs_decision boolean
---@param texts table<string, string>
local function define(status, needs_decision, texts)
  for code, text in pairs(texts) do
    reasons.by_code[code] = { status = status, text = text, needs_decision = needs_decision }
  end
end

local LITERAL = "Its key holds a literal escape sequence, so with the switch on it shares its id with the key that "
  .. "has the real character there. Make the app refuse ^ in keys."
local STRANDED = "Its stored id is stranded: it is empty or holds / or \\, so no point read reaches it."

define("ok", false, {
  ok = "It is as the target writes it.",
  ok_literal = LITERAL,
  ok_stranded = STRANDED .. " Its entity is ignored, so it is left alone.",
})

define("kept", false, {
  kept = "Its id is right only while the switch is on. Keep the switch on.",
  kept_literal = "Its id is right only while the switch is on. " .. LITERAL,
})

define("rewrite", false, {
  new_id = "The target writes another id for its key. Plan and apply to move it.",
  new_body = "Its id is right, but its content changes. Plan and apply to replace it.",
  unstrand = STRANDED .. " Plan and apply to move it to an id that works.",
  merge = "It has a twin at the new id, and the rule resolves the two into one. Plan and apply to merge them.",
  moved_elsewhere = "It is as the plan would leave it, but this run file did not move it. If a share's copy did, "
    .. "revert with that copy.",
})

define("blocked", true, {
  slash = "The new id would hold / or \\, and Cosmos DB stores such an id but cannot read it back. Keep the old "
    .. 'escaping with policy = "switch", or change the key with a transform.',
  lone_slash = "The new id would hold / or \\, and Cosmos DB stores such an id but cannot read it back. The switch "
    .. "does not escape an id like this one. Change the key with a transform, or put the type in the id.",
  empty = "The new id would be empty. Give the document a key with a transform.",
  too_long = "The new id would be over 1,023 bytes. Shorten the key with a transform.",
  gateway = "The new id holds #, a final ?, % with two hex digits, a trailing space or a control character, so "
    .. "Gateway-mode apps and the JS SDK cannot address it. If the app connects in Direct mode (EF's default), set "
    .. 'connection_mode = "direct". Otherwise use policy = "switch", or change the key with a transform.',
  stranded = STRANDED .. ' Use policy = "switch" if its id has several parts, or change the key with a transform.',
  partition = "Its partition key value would change, and no atomic write spans two partitions. Leave that value "
    .. "alone; a container that is partitioned on /id cannot have its ids rewritten.",
  partition_path = "Its key is also the partition key, which the target would store as id, so the partition key "
    .. "path would change. Call HasShadowId() on the entity, and set shadow_id = true.",
  partition_value = "Its partition key value is an array or an object, which no request can name. Repair it by hand.",
  stored_differently = "The target may store a part of this key differently, as with byte[], which EF 9 turned from "
    .. "an array into base64. Give the part its type and, for Byte[], convert it with a transform.",
  ef9_lookup = "EF 9 stores this key as the id, but escapes | ? and # when it looks the key up, so it would miss the "
    .. "document. Go to EF 10 or later, or call HasShadowId() on the entity and set shadow_id = true.",
  key_lost = "The transform leaves a key part without a value. Keep the key whole.",
  culture = "The new id needs a part whose text depends on the app's culture, and the stored id does not have it. "
    .. "Give the new id with id(doc).",
  retyped = "The transform changes its type, and that type has another id. Give the new id with id(doc).",
  two_types = "It already has another value in the target's discriminator field. Repair it by hand.",
  expires = 'It expires, and a rewrite restarts the clock. Set ttl = "restart" or ttl = "preserve" on the entity.',
  too_large = "It would be over the service's 2 MB limit. Make it smaller.",
})

define("conflict", true, {
  twin = "A twin with the same key is at the new id. Delete one of the two, or give the entity a resolve hook.",
  stranded_twin = "Its key is duplicated, and one copy is stranded at an id that no point read reaches. Merge the "
    .. "two by hand, and delete the stranded one by its _rid.",
  taken = "Another document holds the new id. Change one of the two keys, or put the type in the id.",
  contested = "Several documents want the same new id. Change their keys, put the type in the id, or delete the "
    .. "duplicates.",
  cycle = "It is one of several documents that want each other's ids. Move one to a free id first.",
  changed = "Another writer changed it after the plan, and it no longer leads to the planned id. Plan again.",
  hook_failed = "It was written after the plan, and a hook fails on it. Mend the document, and run the command again.",
  refused = "The service refused the write. Remove the cause, and run the command again.",
  old_id_taken = "It cannot move back, as its old id is taken. Delete one of the two, and revert again.",
  edited = "It cannot move back, as it was edited after a hook changed it. The run file has it as it was: merge the "
    .. "two by hand.",
  missing = "It was moved, but is not at its new id now. If the app deleted it, all is well; if not, the run file "
    .. "has a copy.",
  fewer = "The export has fewer documents than apply wrote to it. Run apply again to write it afresh.",
  altered = "Nothing has written it since it was moved, yet it differs from the plan. The run file has a copy.",
})

define("unmatched", true, {
  no_id = "It has no id. Export whole documents, with SELECT *.",
  key_missing = "Key properties are missing. Check the rule's names or, for an export, export with SELECT *.",
  key_type = "A key property does not have the type that the rule gives. Correct the type.",
  no_format = "The rule does not reproduce its stored id under any `from` format. Check `from`, and the key's parts, "
    .. 'order and types. If the app sets ids itself, use policy = "ignore".',
  claimed_twice = "The match hooks of two entities both claim it. Make them exclusive.",
})

define("unruled", false, {
  unruled = "No entity claims it, and the target would not change an id like this. Add an entity if EF uses it.",
  unruled_stranded = "No entity claims it. " .. STRANDED .. " Add an entity if EF uses it.",
})

define("unruled", true, {
  unruled_escaped = "No entity claims it, and its id holds an escape sequence. Add an entity for it, with "
    .. 'policy = "ignore" if EF does not look it up by key.',
  unruled_raw = "No entity claims it, and its id joins values with a character that the target escapes. Add an entity "
    .. 'for it, with policy = "ignore" if EF does not look it up by key.',
  unruled_field = "No entity claims it, as its type is in another field than the rule reads. "
    .. 'HasDiscriminator<string>("Discriminator") is a trap here: EF 9 and 10 use that field, but EF 11 reads $type. '
    .. 'Give the entity discriminator = { field = { from = "Discriminator", to = "$type" } } to rename the field, or '
    .. "state the one that the app will read.",
  unruled_old = "No entity claims it, and any id from before EF 10 may change. Add an entity for it, with "
    .. 'policy = "ignore" if EF does not look it up by key.',
})

return reasons

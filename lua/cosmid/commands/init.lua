local draft = require("cosmid.authoring.draft")
local failure = require("cosmid.failure")
local files = require("cosmid.files")
local from_documents = require("cosmid.authoring.from_documents")
local from_model = require("cosmid.authoring.from_model")
local progress = require("cosmid.progress")
local text = require("cosmid.text")

---@param options cosmid.Options|{ model: string? }
---@return integer
return function(options)
  if (options.database and 1 or 0) + (options.file and 1 or 0) + (options.model and 1 or 0) ~= 1 then
    failure.raise("give one source: --database NAME, --file EXPORT or --model DUMP.json")
  elseif options.model then
    files.write(io.stdout, draft.text(from_model(options.model, options.container)))
    return 0
  end
  local drafted, unexplained = from_documents(options)
  local printed = draft.text(drafted)
  files.write(io.stdout, printed)
  if printed:find("-- TWO READINGS", 1, true) then
    progress.say("the documents fit more than one model: see TWO READINGS in the rules before you trust a verdict")
  end
  if unexplained > 0 then
    progress.say(("could not explain %s: see UNEXPLAINED in the rules"):format(text.count(unexplained, "document")))
  end
  return 0
end

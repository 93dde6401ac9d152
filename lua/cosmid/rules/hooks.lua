-- What each kind of hook may return, and how that becomes a value for cosmid.
local document = require("cosmid.document")
local failure = require("cosmid.failure")
local json = require("cosmid.native.json")
local sandbox = require("cosmid.rules.sandbox")

local hooks = {}

---@param doc cosmid.Document
local function refuse_edits(doc)
  if document.edited(doc) then
    error("only transform and resolve may change a document", 0)
  end
end

---@param text? string
---@return string?
local function checked(text)
  local value, problem = json.parse(text or "{}")
  return value == nil and error("the result cannot be stored: " .. problem, 0) or text
end

local finishers = {}

---@return boolean
function finishers.match(result, doc)
  refuse_edits(doc)
  return result ~= nil and result ~= false and result ~= document.null
end

---@return string? value JSON text
function finishers.key(result, doc)
  refuse_edits(doc)
  return result ~= nil and checked(document.text(result)) or nil
end

---@return string
function finishers.id(result, doc)
  refuse_edits(doc)
  if type(result) ~= "string" or not utf8.len(result) then
    error("it must return the id as UTF-8 text, and it returned " .. type(result), 0)
  end
  return result
end

---@return string? text if the document changed
function finishers.transform(result, doc)
  if result ~= nil and result ~= doc and document.type(result) == "table" then
    error("it must edit the document that it is given, not return another", 0)
  end
  local text = document.edited(doc)
  return text and checked(text)
end

---@return string? text nothing leaves the conflict to a person
function finishers.resolve(result, old, twin)
  if result and result ~= old and result ~= twin then
    error("it must return one of its two documents, edited or not, or nil", 0)
  end
  local text = result and checked(document.text(result)) or nil
  document.reset(twin)
  return text
end

---@param kind "match"|"key"|"id"|"transform"|"resolve"
---@param entity string
---@param hook? function
---@return function?
function hooks.wrap(kind, entity, hook)
  return hook and sandbox.wrap(entity .. "." .. kind, hook, finishers[kind])
end

---A hook that passed the plan can fail on what was written since. That must hold back no other document.
---@param work fun(...): any, any
---@param ... any
---@return cosmid.Finding? fault
---@return any first what `work` returned
---@return any second
function hooks.attempt(work, ...)
  local first, second
  local message = failure.attempt(function(...)
    first, second = work(...)
  end, ...)
  return message and { reason = "hook_failed", detail = message }, first, second
end

return hooks

---@meta cosmid.native.codec
-- Id recipes and sieves. Both point into the table that describes them, so leave that table alone afterwards.

---@class cosmid.native.codec
local codec = {}

---@alias cosmid.native.Escape
---| "none" # a single value from EF 10 on, and a key stored as the id
---| "pipe" # EF 5 and 11
---| "all" # EF 6 to 10, and 11 with the switch
---| "ef3"

---@alias cosmid.native.Kind
---| "any" # judged by the JSON value
---| "scalar" # the same, but no array
---| "string"
---| "integer"
---| "boolean"
---| "date_time"
---| "array"
---| "double" # from here on, the text depends on the app's culture
---| "single"
---| "date_only"
---| "time_only"
---| "date_time_offset"
---| "local_date_time" # DateTime up to EF 5

---@alias cosmid.native.Problem "missing"|"type"|"culture"

---A part's value is `literal` if set, else the member at `path`, else the one that the caller gives for `slot`.
---@class cosmid.native.Part
---@field kind? cosmid.native.Kind
---@field literal? string JSON text
---@field path? string[] at most 8 names
---@field or_id? boolean read `id` where the member is absent
---@field slot? integer the same in every recipe that uses this key property; at most 32

---How one entity's id is made under one format.
---@class cosmid.native.Recipe
local Recipe = {}

---Whether the document's key gives its stored id.
---@param doc cosmid.Document
---@param given? table<integer, string> JSON text by slot
---@return boolean? matches nil if the key cannot be read
---@return cosmid.native.Problem? problem
---@return integer? part the one that has the problem, from 1
function Recipe:matches(doc, given) end

---Builds an id. Parts that depend on culture come from the stored id of `old_doc`, if `old` matches it.
---@param doc cosmid.Document
---@param given? table<integer, string>
---@param old? cosmid.native.Recipe
---@param old_doc? cosmid.Document
---@param old_given? table<integer, string>
---@return string? id
---@return cosmid.native.Problem? problem
---@return integer? part
function Recipe:build(doc, given, old, old_doc, old_given) end

---@class cosmid.native.Claim
---@field field? string the discriminator's; without it, every document is claimed
---@field value? string the content of a string, or else JSON text
---@field is_string? boolean
---@field may_pass? boolean false where Lua must see each document
---@field recipe? cosmid.native.Recipe must give the stored id for a document to pass
---@field [string] any the caller's own

---Picks a document's claim, and lets a reader pass over the documents that need no decision.
---@class cosmid.native.Sieve
local Sieve = {}

---@param doc cosmid.Document
---@return cosmid.native.Claim? claim the first that fits
function Sieve:claim(doc) end

---@param escape cosmid.native.Escape
---@param parts cosmid.native.Part[] at most 32
---@return cosmid.native.Recipe
function codec.recipe(escape, parts) end

---@param claims cosmid.native.Claim[]
---@return cosmid.native.Sieve
function codec.sieve(claims) end

---Whether an id is empty, or holds one of `/ \ ? #` or the escape sequence for one.
---@param id string
---@return boolean
function codec.is_marked(id) end

return codec

---@meta _
-- Rule files, for editors. Put `---@type cosmid.Rules` on the line before a file's `return`.

---Values from the tenant's entry and from `--param NAME=VALUE`, which gives strings.
---@type table<string, any>
params = {}

---JSON's null. Assigning nil removes a property instead.
---@type lightuserdata
null = nil

---Marks a table as an array, so that it is `[]` and not `{}` while empty.
---@param items? any[]
---@return any[]
function array(items) end

---A number that is written with exactly this text, such as "4.50".
---@param text string
---@return number
function number(text) end

---@alias cosmid.rules.Format "ef3"|"ef5"|"ef6"|"ef7"|"ef8"|"ef9"|"ef10"|"ef11"|"ef11+switch"

---@alias cosmid.rules.Status "ok"|"kept"|"rewrite"|"blocked"|"conflict"|"unmatched"|"unruled"

---@alias cosmid.rules.PlainType "String"|"Guid"|"Uri"|"Char"|"Boolean"|"Double"|"Decimal"|"Single"
---@alias cosmid.rules.IntegerType "Byte"|"SByte"|"Int16"|"UInt16"|"Int32"|"UInt32"|"Int64"|"UInt64"|"enum"
---@alias cosmid.rules.TimeType "DateTime"|"DateOnly"|"TimeOnly"|"DateTimeOffset"|"TimeSpan"
---@alias cosmid.rules.IntegersType "Byte[]"|"SByte[]"|"Int16[]"|"UInt16[]"|"Int32[]"|"UInt32[]"|"Int64[]"|"UInt64[]"
---@alias cosmid.rules.ArrayType cosmid.rules.IntegersType|"String[]"|"Guid[]"|"Char[]"|"Boolean[]"

---The .NET name of the type that the provider stores.
---@alias cosmid.rules.Type cosmid.rules.PlainType|cosmid.rules.IntegerType|cosmid.rules.TimeType|cosmid.rules.ArrayType

---It reads and writes like a table, and keeps the exact text of all that a rule leaves alone.
---@alias cosmid.rules.Document table<string, any>

---A path such as `{ "Address", "Zip" }`, or a function, with its type if that matters.
---@class cosmid.rules.TypedPart
---@field [integer] string|fun(doc: cosmid.rules.Document): any
---@field type? cosmid.rules.Type

---@alias cosmid.rules.Part string|cosmid.rules.TypedPart|fun(doc: cosmid.rules.Document): any

---@class cosmid.rules.Discriminator
---@field field? string|{ from: string?, to: string? } by default Discriminator up to EF 8, and $type from EF 9
---@field value? string|integer by default the entity's name
---@field name? string the text that EF 8 puts in the id where that is not the value, as for an enum

---A row for `cosmid test`.
---@class cosmid.rules.Example
---@field document table|string a table, or JSON text
---@field status? cosmid.rules.Status
---@field new_id? string
---@field name? string

---@class cosmid.rules.Entity
---@field container string
---@field key? cosmid.rules.Part[] the whole primary key, in order; only policy "ignore" does without
---@field partition_key? cosmid.rules.Part[] one part for each level
---@field policy? "rewrite"|"switch"|"ignore" by default "rewrite"
---@field app? string the process that uses the entity; entities without it share one
---@field discriminator? cosmid.rules.Discriminator|false
---@field discriminator_in_id? "type"|"root" the setting of EF 9 and later; up to EF 8 the type is always in the id
---@field root? string|integer the root type's discriminator value
---@field shadow_id? boolean true for HasShadowId
---@field ttl? "restart"|"preserve" what a rewrite does to a document that expires
---@field match? fun(doc: cosmid.rules.Document): any picks the entity's documents where a discriminator cannot
---@field transform? fun(doc: cosmid.rules.Document) edits the document; it must leave its own output unchanged
---@field id? fun(doc: cosmid.rules.Document): string replaces EF's formula for the new id
---@field resolve? fun(old: cosmid.rules.Document, twin: cosmid.rules.Document): cosmid.rules.Document? the survivor
---@field examples? cosmid.rules.Example[]

---@class cosmid.Rules
---@field from? cosmid.rules.Format|cosmid.rules.Format[] what wrote the stored ids; by default "ef10"
---@field to? cosmid.rules.Format by default "ef11"
---@field connection_mode? "direct"|"gateway" how the app connects; unless "direct", ids must work in Gateway mode
---@field entities table<string, cosmid.rules.Entity>

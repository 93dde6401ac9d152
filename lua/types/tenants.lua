---@meta _
-- Tenants files, for editors. Put `---@type cosmid.Tenants` on the line before a file's `return`.

---Paths are relative to the tenants file.
---@class cosmid.tenants.Entry
---@field name string
---@field database? string give this or `file`
---@field file? string an export
---@field connection_env? string the variable that holds the connection string; by default COSMOS_CONNECTION_STRING
---@field endpoint? string the account's address, to sign in with Entra ID
---@field auth? "cli"|"secret"|"workload"|"managed-identity"
---@field ca_file? string a certificate to trust
---@field container? string only this container and its entities
---@field rules? string a rule file in place of the command's
---@field app? string for the entities that name none
---@field params? table<string, any> plain data for the rule file's `params`
---@field overrides? table plain data laid over what the rule file returns

---@alias cosmid.Tenants cosmid.tenants.Entry[]

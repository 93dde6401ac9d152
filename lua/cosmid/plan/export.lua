-- Plans a tenant that is an export file.
local export = require("cosmid.export")
local failure = require("cosmid.failure")
local model = require("cosmid.rules.model")
local scan = require("cosmid.plan.scan")
local system = require("cosmid.native.system")
local tenants = require("cosmid.run.tenants")

---@param job cosmid.Job
return function(job)
  local tenant, entry = job.tenant, job.tenant.entry
  local input <close> = export.open(entry.file)
  if job.run.path then
    tenant.target = input:fingerprint()
    tenant.export = export.is_file(entry.file) and failure.check(system.real_path(entry.file)) or nil
    if not tenant.export then
      tenants.save_input(job.run, tenant, input:blocks())
    end
  end

  local source = {}
  function source.find(next_id, visit)
    if next_id() then
      input:read(nil, visit)
    end
  end
  function source.text_at(position, size)
    return input:slice(position, position + size)
  end

  local reading = scan.new(job, nil, model.entities_in(job.model, entry.container), source)
  reading:pass_all(input:read(reading.sieve, function(doc, position)
    reading:visit(doc, position)
  end))
  reading:finish("full")
end

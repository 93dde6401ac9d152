-- The simulator's options. docs/simulator.md describes each; `false` turns one off.
local base64 = require("spec.simulator.base64")
local rand = require("openssl.rand")

return {
  account = ("sim%08x"):format(string.unpack("I4", rand.bytes(4))),
  key = base64.encode(rand.bytes(64)),
  read_only_key = base64.encode(rand.bytes(64)),
  keys_disabled = false,
  tokens = {},
  clock_offset = 0,
  consistency = "Session",
  multi_write = false,
  serverless = false,
  compute_gateway = false,
  stale_replica = false,
  lazy_seconds = 60,
  page_size = false,
  short_pages = 0,
  empty_pages = 0,
  metadata_page_size = 100,
  list_parents = false,
  stale_range_reads = 0,
  latency_ms = 0,
  seed = 1,
  failing_documents = false,
  half_batches = false,
  ignore_etags = false,
  unaddressable_in_batch = false,
  log_requests = false,
}

-- Moves one container's documents: takes them from the run in blocks, records the intent, and packs them in batches.
local charges = require("cosmid.cosmos.charges")
local checkpoint = require("cosmid.apply.checkpoint")
local courier = require("cosmid.apply.courier")
local directions = require("cosmid.apply.directions")
local ids = require("cosmid.ids")
local moves = require("cosmid.run.moves")
local pacer = require("cosmid.cosmos.pacer")
local system = require("cosmid.native.system")
local tasks = require("cosmid.tasks")

local mover = {}

-- A block shares one commit. After a crash each of its moves costs a read, so it is a few seconds' work at most.
local BLOCK_MOVES, BLOCK_SECONDS = 4096, 5
-- A batch has at most 100 operations and 2 MB. One that is a small share of a second's budget keeps the pace even.
local BATCH_MOVES, BATCH_BYTES, BATCH_SECONDS = 50, 1 << 20, 0.02

local bytes_in_flight = tasks.pool(2 << 20) -- across all containers, to bound memory

---@class cosmid.Route
---@field run cosmid.Run
---@field scope cosmid.Scope
---@field container cosmid.Container
---@field classifier cosmid.Classifier
---@field includes? fun(key: string): boolean the partitions to move, if not all

---@class cosmid.Batch
---@field [integer] cosmid.Move
---@field bytes integer

---@param batch cosmid.Batch
---@param move cosmid.Move
---@param rate? number
---@return boolean
local function has_room(batch, move, rate)
  local bytes = batch.bytes + move.size
  if #batch == BATCH_MOVES or bytes > BATCH_BYTES then
    return false
  end
  return not rate or charges.moves(#batch + 1, bytes) <= rate * BATCH_SECONDS
end

---Adds an empty batch at a random place, since a scan meets one physical partition after another.
---@param batches cosmid.Batch[]
---@return cosmid.Batch
local function add_batch(batches)
  local batch, place = { bytes = 0 }, math.random(#batches + 1)
  batches[#batches + 1] = batches[place]
  batches[place] = batch
  return batch
end

---Groups moves by partition. No batch can name a stranded id, so such a move goes alone.
---@param block cosmid.Move[]
---@param rate? number
---@return cosmid.Batch[]
local function pack(block, rate)
  local batches, filling = {}, {}
  for _, move in ipairs(block) do
    local batch = filling[move.partition_key]
    if ids.is_stranded(move.id) then
      batch = add_batch(batches)
    elseif not (batch and has_room(batch, move, rate)) then
      batch = add_batch(batches)
      filling[move.partition_key] = batch
    end
    batch[#batch + 1], batch.bytes = move, batch.bytes + move.size
  end
  return batches
end

---Iterates over a wave's moves in blocks.
---@param route cosmid.Route
---@param states string[]
---@param wave cosmid.Wave
---@return fun(): cosmid.Move[]?
local function blocks(route, states, wave)
  local rate, after, size = route.container.pacer.rate, wave.first - 1, BLOCK_MOVES
  if rate then
    size = math.min(math.ceil(rate * BLOCK_SECONDS / charges.moves(1, 1024)), size)
  end
  return function()
    local block = moves.after(route.run, route.scope, states, wave, after, size)
    if not block[1] then
      return nil
    end
    after = block[#block].document
    return block
  end
end

---Works on a wave's batches side by side, and stops starting them after a failure or Ctrl-C.
---@param route cosmid.Route
---@param states string[]
---@param wave cosmid.Wave
---@param prepare? fun(block: cosmid.Move[]): cosmid.Move[]
---@param work fun(batch: cosmid.Batch)
local function sweep(route, states, wave, prepare, work)
  local workers, turn, next_block, batches = tasks.group(), tasks.pool(1), blocks(route, states, wave), {}
  local function next_batch()
    while not batches[1] do
      local block = next_block()
      if not block then
        return nil
      end
      batches = pack(prepare and prepare(block) or block, route.container.pacer.rate)
    end
    return table.remove(batches)
  end
  -- One worker at a time waits for room, so that few blocks are in memory, and few intents wait to be sent.
  local function take_batch()
    local _ <close> = turn:borrow(1)
    local batch = not (workers.has_failed or system.was_interrupted()) and next_batch()
    return batch, batch and bytes_in_flight:borrow(batch.bytes)
  end
  local function keep_working()
    repeat
      local batch, _ <close> = take_batch()
      if batch then
        work(batch)
      end
    until not batch
  end
  for _ = 1, math.min(wave.count, pacer.MAX_IN_FLIGHT) do
    workers:spawn(keep_working)
  end
  workers:wait_below(1)
  for _, batch in ipairs(batches) do
    for _, move in ipairs(batch) do
      moves.set_state(route.run, move, move.state) -- never begun, so no more in doubt than it was
    end
  end
  workers:join()
end

---@param route cosmid.Route
---@param direction cosmid.Direction
local function settle_doubts(route, direction)
  local states = { direction.sending }
  local carrier = courier.new(route.run, route.container, route.classifier, direction)
  for _, wave in ipairs(moves.waves(route.run, route.scope, states)) do
    sweep(route, states, wave, nil, function(batch)
      carrier:settle_doubts(batch)
    end)
  end
end

---Whether the run's copy of a document is known to be out of date, so that there is no intent to record yet.
---@param move cosmid.Move
---@return boolean
local function is_stale(move)
  return move.problem ~= nil or move.state == "reverted" or (move.state == "moved" and not move.etag)
end

---@param route cosmid.Route
---@param direction cosmid.Direction
---@param wave cosmid.Wave
local function move_wave(route, direction, wave)
  local run, includes = route.run, route.includes
  local carrier = courier.new(run, route.container, route.classifier, direction)
  local function record_intent(block)
    local taken = {}
    for _, move in ipairs(block) do
      if not includes or includes(move.partition_key) then
        taken[#taken + 1] = move
        if is_stale(move) then
          move.is_stale = true
        else
          moves.set_state(run, move, direction.sending)
        end
      end
    end
    if taken[1] then
      checkpoint.commit(run) -- with the outcomes so far
    end
    return taken
  end
  sweep(route, direction.waiting, wave, record_intent, function(batch)
    carrier:deliver(batch)
  end)
end

---@param route cosmid.Route
---@param direction cosmid.Direction
function mover.move(route, direction)
  settle_doubts(route, directions.backward)
  if not direction.is_backward then
    -- Where revert found the key at both ids, the one at the old id may be its own work, whose reply was lost.
    moves.doubt(route.run, route.scope, directions.SAME_KEY)
  end
  settle_doubts(route, directions.forward)
  local waves = moves.waves(route.run, route.scope, direction.waiting)
  for i = 1, #waves do
    if system.was_interrupted() then
      return
    end
    move_wave(route, direction, direction.is_backward and waves[#waves + 1 - i] or waves[i])
  end
end

return mover

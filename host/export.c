#include "export.h"

#include <stdlib.h>

#include "platform.h"

enum { MAX_THREADS = 15, SLOTS_PER_THREAD = 4, MAX_LEAD = 64 };

typedef struct {
  export_chunk chunk;
  uint64_t guess; // where its scan began, or 0 if it found no likely place
  bool is_ready;
} slot;

struct export {
  export_input input;
  const sieve *sieve;
  // How a document is thought to start: the bytes before it and its opening brace, and the framing there.
  char lead[MAX_LEAD];
  size_t lead_size;
  framing usual;
  // Where the chunks yielded so far end.
  uint64_t position;
  framing framing;
  // The monitor guards these and each slot's `is_ready`.
  platform_monitor *monitor;
  uint64_t claimed, released, total; // counts of chunks
  bool is_closing;

  uint64_t yielded;
  slot *slots;
  size_t slot_count;
  platform_thread *threads[MAX_THREADS];
};

static bool is_whole(const export *e, const export_chunk *c) { return c->offset + c->text.size >= e->input.size; }

static bool give_up(export_chunk *c, const char *error) {
  c->batch.error = error;
  c->state = BATCH_FAILED;
  return false;
}

static bool read_more(const export *e, export_chunk *c, size_t size) {
  if (c->text.size > 2 * (size_t)BATCH_MAX_DOCUMENT) return give_up(c, "more than 16 MB holds no document");
  uint64_t from = c->offset + c->text.size;
  if (size > e->input.size - from) size = (size_t)(e->input.size - from);
  char *to = buffer_reserve(&c->text, size);
  if (!e->input.read(e->input.context, from, to, size)) return give_up(c, "the file could not be read, or it shrank");
  to[size] = '\0';
  c->text.size += size;
  return true;
}

// Reads from `offset` to a little past `limit`, as the last document usually runs over it.
static bool begin(const export *e, export_chunk *c, uint64_t offset, uint64_t limit, framing start) {
  if (c->text.capacity > 4 * e->input.chunk_size) buffer_free(&c->text); // one large document must not cost for ever
  c->offset = offset;
  c->text.size = 0;
  batch_reset(&c->batch, 0, start, e->sieve);
  return read_more(e, c, (size_t)(limit - offset) + e->input.chunk_size / 32 + 1);
}

static void scan(const export *e, export_chunk *c, uint64_t limit, const sieve *s) {
  do {
    c->state = batch_scan(&c->batch, buffer_span(&c->text), (size_t)(limit - c->offset), is_whole(e, c), s);
  } while (c->state == BATCH_NEEDS_MORE && read_more(e, c, c->text.size));
}

// Learns the layout from what lies between the first two documents.
static void learn_lead(export *e, export_chunk *c) {
  if (!begin(e, c, e->input.start, e->input.start, e->framing)) return;
  while (c->batch.count == 0) {
    scan(e, c, c->offset + c->batch.at + 1, NULL);
    if (c->state != BATCH_PAUSED) return;
  }
  size_t from = c->batch.documents[0].at + c->batch.documents[0].size;
  span lead = span_between(c->text.at + from, c->text.at + c->batch.at + 1);
  if (lead.size > MAX_LEAD) return;
  memcpy(e->lead, lead.at, lead.size);
  e->lead_size = lead.size;
  e->usual = c->batch.framing;
}

static uint64_t chunk_start(const export *e, uint64_t n) { return e->input.start + n * e->input.chunk_size; }

static void scan_ahead(const export *e, slot *s, uint64_t n) {
  export_chunk *c = &s->chunk;
  uint64_t limit = chunk_start(e, n + 1);
  s->guess = 0;
  if (n == 0 || e->lead_size == 0 || e->lead_size > e->input.chunk_size) return;
  if (!begin(e, c, chunk_start(e, n) - (e->lead_size - 1), limit, e->usual)) return;
  span lead = {e->lead, e->lead_size};
  const char *end = c->text.at + c->text.size;
  for (const char *at = c->text.at; (at = memchr(at, *lead.at, (size_t)(end - at))); at++) {
    if ((size_t)(end - at) < lead.size || !span_equal(lead, (span){at, lead.size})) continue;
    c->batch.at = (size_t)(at - c->text.at) + lead.size - 1;
    s->guess = c->offset + c->batch.at;
    scan(e, c, limit, e->sieve);
    return;
  }
}

// Scans one more chunk if there is room for it, or else waits for a change. The caller holds the monitor.
static void work_or_wait(export *e) {
  if (e->claimed == e->total || e->claimed == e->released + e->slot_count) {
    platform_wait(e->monitor);
    return;
  }
  uint64_t n = e->claimed++;
  slot *s = &e->slots[n % e->slot_count];
  platform_leave(e->monitor);
  scan_ahead(e, s, n);
  platform_enter(e->monitor);
  s->is_ready = true;
  platform_notify(e->monitor);
}

static void work(void *context) {
  export *e = context;
  platform_enter(e->monitor);
  while (!e->is_closing) work_or_wait(e);
  platform_leave(e->monitor);
}

export *export_open(export_input input, const sieve *s) {
  export *e = allocate(1, sizeof *e);
  *e = (export){.input = input, .sieve = s, .position = input.start, .monitor = platform_monitor_new()};
  e->total = (input.size - input.start) / input.chunk_size + 1;
  size_t threads = e->total == 1 ? 0 : input.threads < MAX_THREADS ? input.threads : MAX_THREADS;
  e->slot_count = SLOTS_PER_THREAD * (threads + 1);
  e->slots = allocate(e->slot_count, sizeof *e->slots);
  if (threads) learn_lead(e, &e->slots[0].chunk);
  for (size_t i = 0; i < threads; i++) e->threads[i] = platform_thread_start(work, e);
  return e;
}

// Frees the slot last yielded, and helps with the scanning until the next one is ready.
static slot *next_slot(export *e) {
  slot *s = &e->slots[e->yielded % e->slot_count];
  platform_enter(e->monitor);
  e->released = e->yielded++;
  platform_notify(e->monitor);
  while (!s->is_ready) work_or_wait(e);
  s->is_ready = false;
  platform_leave(e->monitor);
  return s;
}

const export_chunk *export_next(export *e) {
  slot *s = NULL;
  uint64_t limit = 0;
  do {
    s = next_slot(e);
    limit = chunk_start(e, e->yielded);
  } while (e->position >= limit); // an earlier document covers the whole chunk
  export_chunk *c = &s->chunk;
  bool guessed = s->guess && s->guess == e->position && e->framing.place == e->usual.place &&
                 e->framing.in_reply == e->usual.in_reply;
  if (!guessed && begin(e, c, e->position, limit, e->framing)) scan(e, c, limit, e->sieve);
  e->position = c->offset + c->batch.at;
  e->framing = c->batch.framing;
  return c;
}

void export_close(export *e) {
  platform_enter(e->monitor);
  e->is_closing = true;
  platform_notify(e->monitor);
  platform_leave(e->monitor);
  for (size_t i = 0; i < MAX_THREADS; i++) {
    if (e->threads[i]) platform_thread_join(e->threads[i]);
  }
  for (size_t i = 0; i < e->slot_count; i++) {
    buffer_free(&e->slots[i].chunk.text);
    batch_free(&e->slots[i].chunk.batch);
  }
  platform_monitor_free(e->monitor);
  free(e->slots);
  free(e);
}

// However an export is cut into chunks, and on however many threads, it reads as it does in one piece.
// The input is a byte for the chunk size, one for the threads and the sieve, and then the text.
#include "export.h"
#include "fuzz.h"

// All that a reading yields.
typedef struct {
  buffer documents; // the offset and size of each
  size_t passed;
  uint64_t end;
  batch_state state;
  const char *error;
} reading;

static bool read_text(void *text, uint64_t offset, char *to, size_t size) {
  memcpy(to, (const char *)text + offset, size);
  return true;
}

// A scan that starts afresh at the document must find the same.
static void check_alone(const json_view *doc) {
  char *text = terminated(doc->text);
  json_index index = {0};
  json_result result = json_scan(text, text + doc->text.size, &index);
  CHECK(!result.error && result.stop == text + doc->text.size && result.flags == doc->flags);
  CHECK(index.count == doc->count);
  CHECK(!doc->count || memcmp(index.items, doc->members, doc->count * sizeof *doc->members) == 0);
  free(index.items);
  free(text);
}

static void add(reading *r, const batch *b, span text, uint64_t offset, batch_state state) {
  for (size_t i = 0; i < b->count; i++) {
    json_view doc = batch_view(b, text, i);
    check_alone(&doc);
    uint64_t place[] = {offset + (uint64_t)(doc.text.at - text.at), doc.text.size};
    buffer_add(&r->documents, (span){(const char *)place, sizeof place});
  }
  r->passed += b->passed[0];
  r->end = offset + b->at;
  r->state = state;
  r->error = b->error ? b->error : "";
}

static reading read_whole(span text, const sieve *s) {
  reading r = {0};
  batch b = {0};
  batch_reset(&b, 0, (framing){AT_TOP, false}, s);
  add(&r, &b, text, 0, batch_scan(&b, text, SIZE_MAX, true, s));
  batch_free(&b);
  return r;
}

static reading read_in_chunks(export_input input, const sieve *s) {
  reading r = {0};
  export *e = export_open(input, s);
  do {
    const export_chunk *chunk = export_next(e);
    add(&r, &chunk->batch, buffer_span(&chunk->text), chunk->offset, chunk->state);
  } while (r.state != BATCH_ENDED && r.state != BATCH_FAILED);
  export_close(e);
  return r;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  enum { HEADER = 2 };
  if (size < HEADER) return 0;
  char *text = terminated((span){(const char *)data, size});
  sieve *s = allocate(1, sizeof *s + sizeof *s->claims);
  s->count = 1;
  s->claims[0] = (sieve_claim){.may_pass = data[1] & 4};

  reading whole = read_whole((span){text + HEADER, size - HEADER}, s);
  export_input input = {.read = read_text,
                        .context = text + HEADER,
                        .size = size - HEADER,
                        .chunk_size = 1 + data[0] % 64U,
                        .threads = data[1] % 4U};
  reading chunked = read_in_chunks(input, s);
  CHECK(whole.state == chunked.state && whole.end == chunked.end && strcmp(whole.error, chunked.error) == 0);
  CHECK(span_equal(buffer_span(&whole.documents), buffer_span(&chunked.documents)));
  CHECK(whole.passed == chunked.passed);

  buffer_free(&whole.documents);
  buffer_free(&chunked.documents);
  free(s);
  free(text);
  return 0;
}

// Scans an export on all cores, a chunk to a thread, and yields the chunks in order.
//
// A thread cannot know where the first document of its chunk starts, so it guesses from the way that the file's first
// documents are laid out. A guess counts only if the chunk before ends exactly there; otherwise the chunk is
// scanned again from the right place. The result never depends on the guess.
#ifndef COSMID_EXPORT_H
#define COSMID_EXPORT_H

#include "batch.h"

typedef struct {
  // Reads exactly `size` bytes. Several threads call it at once.
  bool (*read)(void *context, uint64_t offset, char *to, size_t size);
  void *context;
  uint64_t start, size; // the text lies from `start`, after any byte-order mark, to `size`
  size_t chunk_size;
  size_t threads; // besides the caller's
} export_input;

typedef struct {
  uint64_t offset; // of `text` in the input
  buffer text;
  batch batch;
  batch_state state;
} export_chunk;

typedef struct export export;

export *export_open(export_input input, const sieve *s);

// The next chunk, valid until the next call. Stop after one whose state is BATCH_ENDED or BATCH_FAILED.
const export_chunk *export_next(export *e);

void export_close(export *e);

#endif

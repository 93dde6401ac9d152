// Finds the documents in a stretch of text: bare objects, arrays of them, or replies of the form {"Documents":[...]}.
#ifndef COSMID_BATCH_H
#define COSMID_BATCH_H

#include "sieve.h"

enum { BATCH_MAX_DOCUMENT = 16 << 20 }; // the service allows 2 MB; indentation can add much to that

// Where the text stands between documents.
typedef struct {
  enum { AT_TOP, AT_FIRST_ITEM, AT_ITEM, AFTER_ITEM, AFTER_DOCUMENTS } place;
  bool in_reply;
} framing;

typedef struct {
  size_t at, size, first_member, count;
  unsigned flags;
} batch_document;

// All zeroes is an empty batch.
typedef struct {
  size_t at; // where the scan goes on, or where its error is
  framing framing;
  const char *error;
  size_t replies;
  size_t *passed;            // how many documents the sieve passed over, by claim
  batch_document *documents; // the others
  size_t count, capacity;
  json_index index;
  codec_scratch scratch;
} batch;

typedef enum { BATCH_PAUSED, BATCH_NEEDS_MORE, BATCH_ENDED, BATCH_FAILED } batch_state;

// Empties the batch, to scan from `at` with this sieve, which may be NULL.
void batch_reset(batch *b, size_t at, framing start, const sieve *s);

// Scans `text`, which a NUL follows, and pauses at the first document that starts at or after `limit`.
// Unless the text `is_whole`, it may ask to be called again with more of it.
batch_state batch_scan(batch *b, span text, size_t limit, bool is_whole, const sieve *s);

json_view batch_view(const batch *b, span text, size_t i);
void batch_free(batch *b);

#endif

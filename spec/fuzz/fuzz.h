// What the libFuzzer targets share. scripts/fuzz builds and runs them.
#ifndef COSMID_FUZZ_H
#define COSMID_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "buffer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)

static inline void check(bool holds, const char *condition, const char *file, int line) {
  if (holds) return;
  (void)fprintf(stderr, "%s:%d: broken: %s\n", file, line, condition);
  abort();
}

// A copy with its NUL and not a byte more, so that ASan sees any read past the end. The caller frees it.
static inline char *terminated(span text) { return memcpy(allocate(text.size + 1, 1), text.at, text.size); }

#endif

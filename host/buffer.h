// Spans and growable bytes. Running out of memory ends the process: a run is safe to kill at any moment.
#ifndef COSMID_BUFFER_H
#define COSMID_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

// Borrowed bytes. `at` is NULL where there is no value.
typedef struct {
  const char *at;
  size_t size;
} span;

#define SPAN(literal) ((span){literal, sizeof(literal) - 1})

// Owned bytes. All zeroes is an empty buffer.
typedef struct {
  char *at;
  size_t size, capacity;
} buffer;

// Returns zeroed memory, never NULL.
void *allocate(size_t count, size_t item_size);

// Returns `items`, moved if need be to hold at least `count` of them.
void *grow(void *items, size_t *capacity, size_t count, size_t item_size);

// Makes room for `size` more bytes and a terminator, and returns where they go.
char *buffer_reserve(buffer *b, size_t size);
void buffer_add(buffer *b, span bytes);
void buffer_free(buffer *b);

static inline void buffer_add_byte(buffer *b, char byte) { buffer_add(b, (span){&byte, 1}); }

static inline span buffer_span(const buffer *b) { return (span){b->at ? b->at : "", b->size}; }

static inline span span_between(const char *from, const char *to) { return (span){from, (size_t)(to - from)}; }

static inline bool span_equal(span a, span b) { return a.size == b.size && memcmp(a.at, b.at, a.size) == 0; }

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

#endif

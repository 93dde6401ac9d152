#include "buffer.h"

#include <stdio.h>
#include <stdlib.h>

static void *checked(void *memory) {
  if (!memory) {
    (void)fputs("cosmid: out of memory\n", stderr);
    _Exit(1);
  }
  return memory;
}

void *allocate(size_t count, size_t item_size) { return checked(calloc(count ? count : 1, item_size)); }

void *grow(void *items, size_t *capacity, size_t count, size_t item_size) {
  if (count <= *capacity) return items;
  size_t larger = *capacity + *capacity / 2 + 16;
  *capacity = count > larger ? count : larger;
  return checked(realloc(items, *capacity * item_size));
}

char *buffer_reserve(buffer *b, size_t size) {
  b->at = grow(b->at, &b->capacity, b->size + size + 1, 1);
  return b->at + b->size;
}

void buffer_add(buffer *b, span bytes) {
  memcpy(buffer_reserve(b, bytes.size), bytes.at, bytes.size);
  b->size += bytes.size;
  b->at[b->size] = '\0';
}

void buffer_free(buffer *b) {
  free(b->at);
  *b = (buffer){0};
}

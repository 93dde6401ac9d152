// How the scanner finds the end of a string: the next "stop", which is a quote, a backslash, a control character or a
// non-ASCII byte. This is all of its vector code, with the portable equivalent beside it.
//
// Searching from each opening quote makes every string wait for the one before it. Listing the stops of a whole window
// first lets the processor overlap them, which doubles the scanner's speed.
#ifndef COSMID_JSON_STOPS_H
#define COSMID_JSON_STOPS_H

#include "json.h"

enum { NO_STOP = UINT16_MAX }; // two of these end the list

#define RARELY(condition) __builtin_expect(!!(condition), 0)

static inline const char *skip_plain_bytes(const char *at) {
  while ((signed char)*at >= ' ' && *at != '"' && *at != '\\') at++;
  return at;
}

#if defined(__SSE2__) && !defined(COSMID_PORTABLE)
#include <immintrin.h>

enum { VECTOR_SIZE = 16, WIDE_SIZE = 64 };

// One bit for each stop among the next 16 bytes.
static inline unsigned find_stops(const char *at) {
  __m128i bytes = _mm_loadu_si128((const __m128i *)at);
  // Flipping bit 1 puts the quote just above the control characters; as signed bytes, non-ASCII is below them.
  __m128i low = _mm_cmplt_epi8(_mm_xor_si128(bytes, _mm_set1_epi8(2)), _mm_set1_epi8(0x21));
  return (unsigned)_mm_movemask_epi8(_mm_or_si128(low, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
}

static inline const char *skip_plain(const char *at, const char *end) {
  for (; end - at >= VECTOR_SIZE; at += VECTOR_SIZE) {
    unsigned found = find_stops(at);
    if (found) return at + __builtin_ctz(found);
  }
  return skip_plain_bytes(at);
}

// For each value of a byte: the positions of its set bits, and how many there are.
static _Alignas(VECTOR_SIZE) uint16_t bit_positions[256][8];
static uint8_t bit_count[256];

__attribute__((constructor)) static void fill_bit_tables(void) {
  for (unsigned byte = 0; byte < 256; byte++) {
    for (uint16_t bit = 0; bit < 8; bit++) {
      if (byte >> bit & 1) bit_positions[byte][bit_count[byte]++] = bit;
    }
  }
}

// Stores eight positions whatever their count, so that nothing branches.
static inline uint16_t *add_stops(uint16_t *to, unsigned byte, __m128i offset) {
  _mm_storeu_si128((__m128i *)to, _mm_add_epi16(_mm_load_si128((const __m128i *)bit_positions[byte]), offset));
  return to + bit_count[byte];
}

// Lists the stops of whole blocks of 64 bytes, on processors that can pack the chosen lanes of a vector together.
__attribute__((target("avx512bw,avx512vbmi2"))) static uint16_t *add_wide_stops(uint16_t *to, const char *at,
                                                                                size_t size) {
  static const uint16_t lanes[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                   16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  __m512i positions = _mm512_loadu_si512(lanes);
  for (size_t i = 0; i < size; i += WIDE_SIZE) {
    __m512i bytes = _mm512_loadu_si512(at + i);
    uint64_t found = _mm512_cmplt_epi8_mask(_mm512_xor_si512(bytes, _mm512_set1_epi8(2)), _mm512_set1_epi8(0x21)) |
                     _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\\'));
    for (int half = 0; half < 2; half++, found >>= 32) {
      _mm512_storeu_si512(to, _mm512_maskz_compress_epi16((uint32_t)found, positions));
      to += __builtin_popcount((uint32_t)found);
      positions = _mm512_add_epi16(positions, _mm512_set1_epi16(WIDE_SIZE / 2));
    }
  }
  return to;
}

static inline json_window list_stops(json_scanner *s, const char *at) {
  size_t left = (size_t)(s->end - at);
  size_t size = left < JSON_WINDOW ? left - left % VECTOR_SIZE : JSON_WINDOW;
  size_t wide = __builtin_cpu_supports("avx512vbmi2") ? size - size % WIDE_SIZE : 0;
  uint16_t *to = wide ? add_wide_stops(s->stops, at, wide) : s->stops;
  __m128i offset = _mm_set1_epi16((short)wide);
#pragma GCC unroll 4
  for (size_t i = wide; i < size; i += VECTOR_SIZE) {
    unsigned found = find_stops(at + i);
    to = add_stops(to, found & 0xFF, offset);
    to = add_stops(to, found >> 8, _mm_add_epi16(offset, _mm_set1_epi16(8)));
    offset = _mm_add_epi16(offset, _mm_set1_epi16(VECTOR_SIZE));
  }
  to[0] = to[1] = NO_STOP;
  return (json_window){at, size, s->stops};
}

// The position after the string at `at`, if that is plain ASCII and within the window; else NULL.
// With `may_escape` it can hold escaped quotes, as every etag does.
static inline const char *skip_listed_string(json_window *w, const char *at, bool may_escape) {
  size_t offset = (size_t)(at - w->at);
  if (RARELY(*w->next_stop != offset)) {
    if (offset >= w->size) return NULL;
    while (*w->next_stop < offset) w->next_stop++;
  }
  const uint16_t *stop = w->next_stop + 1;
  for (; RARELY(*stop == NO_STOP || w->at[*stop] != '"'); stop += 2) {
    bool is_escaped_quote = *stop != NO_STOP && stop[1] == *stop + 1 && memcmp(w->at + *stop, "\\\"", 2) == 0;
    if (!may_escape || !is_escaped_quote) return NULL;
  }
  w->next_stop = stop + 1;
  return w->at + *stop + 1;
}

#else

static inline const char *skip_plain(const char *at, const char *end) {
  (void)end;
  return skip_plain_bytes(at);
}

static inline json_window list_stops(json_scanner *s, const char *at) { return (json_window){at, SIZE_MAX, s->stops}; }

static inline const char *skip_listed_string(json_window *w, const char *at, bool may_escape) {
  (void)w;
  (void)at;
  (void)may_escape;
  return NULL;
}

#endif
#endif

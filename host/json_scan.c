// The scanner. Each step returns the position after what it read, or NULL once it has noted a fault.
#include <math.h>
#include <stdlib.h>

#include "json.h"

#if defined(__SSE2__) && !defined(COSMID_PORTABLE)
#include <emmintrin.h>
#define VECTOR_SIZE 16
#endif

typedef struct {
  const char *start, *end;
  json_result result;
  bool escaped; // a string has had a backslash since this was cleared
} scanner;

static const char *fault(scanner *s, const char *at, const char *error) {
  s->result.stop = at;
  s->result.error = at == s->end ? "the text ends in the middle of a value" : error;
  return NULL;
}

// Minified text has no white space, so one comparison settles most calls.
static inline const char *skip_space(const char *at) { return (unsigned char)*at > ' ' ? at : json_skip_space(at); }

// Finds the next quote, backslash, control character or non-ASCII byte.
static inline const char *skip_plain(const char *at, const char *end) {
#ifdef VECTOR_SIZE
  for (; end - at >= VECTOR_SIZE; at += VECTOR_SIZE) {
    __m128i bytes = _mm_loadu_si128((const __m128i *)at);
    // Flipping bit 1 puts the quote just above the control characters; as signed bytes, non-ASCII is below them.
    __m128i low = _mm_cmplt_epi8(_mm_xor_si128(bytes, _mm_set1_epi8(2)), _mm_set1_epi8(0x21));
    unsigned found = (unsigned)_mm_movemask_epi8(_mm_or_si128(low, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
    if (found) return at + __builtin_ctz(found);
  }
#else
  (void)end;
#endif
  while ((signed char)*at >= ' ' && *at != '"' && *at != '\\') at++;
  return at;
}

static const char *scan_escape(scanner *s, const char *at) {
  s->escaped = true;
  if (at[1] != 'u') return at[1] && strchr("\"\\/bfnrt", at[1]) ? at + 2 : fault(s, at + 1, "unknown escape");
  for (int i = 2; i < 6; i++) {
    char lower = (char)(at[i] | 0x20);
    if (!is_digit(at[i]) && (lower < 'a' || lower > 'f')) return fault(s, at + i, "\\u needs four hex digits");
  }
  return at + 6;
}

// RFC 3629: the bounds on the second byte rule out overlong forms, surrogates and values past U+10FFFF.
static const char *scan_utf8(scanner *s, const char *at) {
  static const char error[] = "the text is not valid UTF-8";
  const unsigned char *bytes = (const unsigned char *)at;
  if (bytes[0] < 0xC2 || bytes[0] > 0xF4) return fault(s, at, error);
  int size = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
  unsigned low = bytes[0] == 0xE0 ? 0xA0 : bytes[0] == 0xF0 ? 0x90 : 0x80;
  unsigned high = bytes[0] == 0xED ? 0x9F : bytes[0] == 0xF4 ? 0x8F : 0xBF;
  for (int i = 1; i < size; i++, low = 0x80, high = 0xBF) {
    if (bytes[i] < low || bytes[i] > high) return fault(s, at + i == s->end ? at + i : at, error);
  }
  return at + size;
}

static const char *scan_unusual_string(scanner *s, const char *at) {
  while (*at != '"') {
    if (*at == '\\') at = scan_escape(s, at);
    else if ((unsigned char)*at >= 0x80) at = scan_utf8(s, at);
    else at = fault(s, at, "a string holds a line break or another control character");
    if (!at) return NULL;
    if ((unsigned char)*at < 0x80) at = skip_plain(at, s->end);
  }
  return at + 1;
}

static inline const char *scan_string(scanner *s, const char *at) {
  at = skip_plain(at + 1, s->end);
  return *at == '"' ? at + 1 : scan_unusual_string(s, at);
}

static inline const char *scan_digits(scanner *s, const char *at) {
  if (!is_digit(*at)) return fault(s, at, "expected a digit");
  while (is_digit(*at)) at++;
  return at;
}

static const char *scan_number(scanner *s, const char *start) {
  const char *at = start + (*start == '-');
  at = *at == '0' ? at + 1 : scan_digits(s, at);
  if (!at) return NULL;
  bool may_be_wide = at - start >= 19;
  if (*at == '.') at = scan_digits(s, at + 1);
  if (at && (*at == 'e' || *at == 'E')) {
    may_be_wide = true;
    at = scan_digits(s, at + 1 + (at[1] == '+' || at[1] == '-'));
  }
  if (at && may_be_wide && fabs(strtod(start, NULL)) >= 0x1p63) s->result.flags |= JSON_WIDE_NUMBER;
  return at;
}

static const char *scan_word(scanner *s, const char *at, const char *word) {
  for (; *word; word++, at++) {
    if (*at != *word) return fault(s, at, "expected a value");
  }
  return at;
}

static const char *scan_container(scanner *s, const char *at, int depth, json_index *index);

static inline const char *scan_value(scanner *s, const char *at, int depth, json_index *index) {
  if (*at == '"') return scan_string(s, at);
  if (is_digit(*at) || *at == '-') return scan_number(s, at);
  if (*at == '{' || *at == '[') return scan_container(s, at, depth + 1, index);
  return scan_word(s, at, *at == 't' ? "true" : *at == 'f' ? "false" : "null");
}

// Reads `"name":` and returns the start of the value.
static inline const char *scan_name(scanner *s, const char *at, json_member *member) {
  if (*at != '"') return fault(s, at, "expected a name in double quotes");
  const char *after = scan_string(s, at);
  if (!after) return NULL;
  member->name = (uint32_t)(at - s->start);
  member->name_size = (uint32_t)(after - at);
  after = skip_space(after);
  return *after == ':' ? skip_space(after + 1) : fault(s, after, "expected ':'");
}

// A member is noted before its value is read, so that the index of a cut text shows where it was cut.
static inline json_member *note(scanner *s, json_index *index, json_member member, const char *value) {
  if (index->count == index->capacity) {
    index->items = grow(index->items, &index->capacity, index->count + 1, sizeof member);
  }
  if (s->escaped) s->result.flags |= JSON_ESCAPED_NAMES;
  member.value = (uint32_t)(value - s->start);
  index->items[index->count] = member;
  return &index->items[index->count++];
}

static const char *scan_container(scanner *s, const char *at, int depth, json_index *index) {
  if (depth > JSON_MAX_DEPTH) return fault(s, at, "values are nested more than 256 deep");
  const char close = *at == '{' ? '}' : ']';
  at = skip_space(at + 1);
  if (*at == close) return at + 1;
  for (;;) {
    json_member member = {0};
    s->escaped = false;
    const char *value = close == '}' ? scan_name(s, at, &member) : at;
    if (!value) return NULL;
    json_member *noted = index ? note(s, index, member, value) : NULL;
    at = scan_value(s, value, depth, NULL);
    if (!at) return NULL;
    if (noted) noted->value_size = (uint32_t)(at - value);
    at = skip_space(at);
    if (*at == close) return at + 1;
    if (*at != ',') return fault(s, at, close == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
    at = skip_space(at + 1);
  }
}

json_result json_scan(const char *at, const char *end, json_index *index) {
  scanner s = {.start = at, .end = end};
  const char *after = scan_value(&s, at, 0, index);
  if (after) s.result.stop = after;
  return s.result;
}

// The scanner. Each step returns the position after what it read, or NULL once it has noted a fault.
#include <math.h>
#include <stdlib.h>

#include "json.h"

#include "json_stops.h"

// The scanner's speed rests on which of its steps are inlined.
#define IN_LINE static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))

typedef json_scanner scanner;

IN_LINE const char *fault(scanner *s, const char *at, const char *error) {
  s->result.stop = at;
  s->result.error = at == s->end ? "the text ends in the middle of a value" : error;
  return NULL;
}

// Minified text has no white space, so one comparison settles most calls.
IN_LINE const char *skip_space(const char *at) { return RARELY((unsigned char)*at <= ' ') ? json_skip_space(at) : at; }

static const char *scan_escape(scanner *s, const char *at) {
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

OUT_OF_LINE static const char *scan_any_string(scanner *s, const char *at) {
  at = skip_plain(at + 1, s->end);
  while (*at != '"') {
    if (*at == '\\') at = scan_escape(s, at);
    else if ((unsigned char)*at >= 0x80) at = scan_utf8(s, at);
    else at = fault(s, at, "a string holds a line break or another control character");
    if (!at) return NULL;
    if ((unsigned char)*at < 0x80) at = skip_plain(at, s->end);
  }
  return at + 1;
}

IN_LINE const char *scan_digits(scanner *s, const char *at) {
  if (!is_digit(*at)) return fault(s, at, "expected a digit");
  while (is_digit(*at)) at++;
  return at;
}

IN_LINE const char *scan_number(scanner *s, const char *start) {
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

// The state of one value's scan. No call that is not inlined may see it, so that it stays in registers.
typedef struct {
  scanner *scanner;
  json_window window;
  const char *start;
  json_index *index;
  size_t depth;
  char close; // the bracket that ends the innermost container
} walk;

OUT_OF_LINE static void move_window(scanner *s, const char *at) { s->window = list_stops(s, at); }

// A string that has an escape sets `flag`.
IN_LINE const char *scan_string(walk *w, const char *at, unsigned flag) {
  const char *after = skip_listed_string(&w->window, at, !flag);
  if (!RARELY(!after)) return after;
  if ((size_t)(at - w->window.at) >= w->window.size) {
    move_window(w->scanner, at);
    w->window = w->scanner->window;
  }
  after = scan_any_string(w->scanner, at);
  if (after && flag && memchr(at, '\\', (size_t)(after - at))) w->scanner->result.flags |= flag;
  return after;
}

IN_LINE const char *scan_scalar(walk *w, const char *at) {
  if (is_digit(*at) || *at == '-') return scan_number(w->scanner, at);
  return scan_word(w->scanner, at, *at == 't' ? "true" : *at == 'f' ? "false" : "null");
}

// Reads up to the value of a container's next member. A top-level member is noted before its value is read, so that
// the index of a cut text shows where it was cut.
IN_LINE const char *begin_member(walk *w, const char *at) {
  const char *name = at;
  const char *name_end = at;
  if (w->close == '}') {
    if (RARELY(*at != '"')) return fault(w->scanner, at, "expected a name in double quotes");
    name_end = scan_string(w, at, w->depth == 1 ? JSON_ESCAPED_NAMES : 0);
    if (RARELY(!name_end)) return NULL;
    at = RARELY(*name_end != ':') ? json_skip_space(name_end) : name_end;
    if (RARELY(*at != ':')) return fault(w->scanner, at, "expected ':'");
    at = skip_space(at + 1);
  }
  json_index *index = w->index;
  if (w->depth == 1 && index) {
    if (RARELY(index->count == index->capacity)) {
      index->items = grow(index->items, &index->capacity, index->count + 1, sizeof *index->items);
    }
    index->items[index->count++] =
        (json_member){(uint32_t)(name - w->start), (uint32_t)(name_end - name), (uint32_t)(at - w->start), 0};
  }
  return at;
}

// After a value: leaves each container that ends here, and reads up to the next member, if there is one.
IN_LINE const char *end_value(walk *w, const char *at, const char *outer) {
  for (; w->depth > 0; w->close = outer[--w->depth], at++) {
    if (w->depth == 1 && w->index) {
      json_member *member = &w->index->items[w->index->count - 1];
      member->value_size = (uint32_t)(at - w->start) - member->value;
    }
    if (RARELY(*at != ',')) at = skip_space(at);
    if (*at == ',') return skip_space(at + 1);
    if (*at != w->close) return fault(w->scanner, at, w->close == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
  }
  return at;
}

IN_LINE const char *scan_value(walk *w, const char *at) {
  char outer[JSON_MAX_DEPTH];
  for (;;) {
    bool has_opened = false;
    if (*at == '"') {
      at = scan_string(w, at, 0);
    } else if (*at == '{' || *at == '[') {
      if (RARELY(w->depth == JSON_MAX_DEPTH)) return fault(w->scanner, at, "values are nested more than 256 deep");
      char close = *at == '{' ? '}' : ']';
      at = skip_space(at + 1);
      has_opened = *at != close;
      if (has_opened) {
        outer[w->depth++] = w->close;
        w->close = close;
      } else {
        at++;
      }
    } else {
      at = scan_scalar(w, at);
    }
    if (at && !has_opened) at = end_value(w, at, outer);
    if (!at || w->depth == 0) return at;
    at = begin_member(w, at);
    if (RARELY(!at)) return NULL;
  }
}

void json_begin(json_scanner *s, const char *at, const char *end) {
  s->end = end;
  s->result.stop = at;
  s->stops[0] = s->stops[1] = NO_STOP;
  s->window = (json_window){at, 0, s->stops};
}

json_result json_next(json_scanner *s, const char *at, json_index *index) {
  if (at < s->result.stop) json_begin(s, at, s->end); // the list of stops only goes forward
  walk w = {.scanner = s, .window = s->window, .start = at, .index = index};
  s->result = (json_result){0};
  const char *after = scan_value(&w, at);
  if (after) s->result.stop = after;
  s->window = w.window;
  return s->result;
}

json_result json_scan(const char *at, const char *end, json_index *index) {
  json_scanner s;
  json_begin(&s, at, end);
  return json_next(&s, at, index);
}

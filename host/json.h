// Lossless JSON: a validating scanner that notes where members lie, so that edits splice the original text.
#ifndef COSMID_JSON_H
#define COSMID_JSON_H

#include <stdint.h>

#include "buffer.h"

enum { JSON_MAX_DEPTH = 256 }; // the service allows 128

enum {
  JSON_ESCAPED_NAMES = 1, // a top-level name holds a backslash, so names must be decoded to compare them
  JSON_WIDE_NUMBER = 2,   // some number has a magnitude of 2^63 or more, which a query may have rounded
};

// Offsets from the start of the object or array. A name includes its quotes; array items have none.
typedef struct {
  uint32_t name, name_size, value, value_size;
} json_member;

typedef struct {
  json_member *items;
  size_t count, capacity;
} json_index;

// A valid object or array with its members. It borrows both.
typedef struct {
  span text;
  const json_member *members;
  size_t count;
  unsigned flags;
} json_view;

typedef struct {
  const char *stop;  // just past the value, or at the fault; a fault at `end` means that the text is cut short
  const char *error; // NULL if the value is valid
  unsigned flags;
} json_result;

enum { JSON_WINDOW = 4096 };

// A stretch of the text whose stops are listed (see json_stops.h).
typedef struct {
  const char *at;
  size_t size;
  const uint16_t *next_stop;
} json_window;

// Scans one value after another in the same text. Its fields are its own.
typedef struct {
  const char *end;
  json_result result;
  json_window window;
  uint16_t stops[JSON_WINDOW + 8];
} json_scanner;

void json_begin(json_scanner *s, const char *at, const char *end);

// Like json_scan, but faster where one value follows another.
json_result json_next(json_scanner *s, const char *at, json_index *index);

// Scans the one value at `at`, and appends its members to `index` unless that is NULL.
// `*end` must be a NUL, unless the value is already known to be valid. The text is under 4 GB.
json_result json_scan(const char *at, const char *end, json_index *index);

static inline const char *json_skip_space(const char *at) {
  while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') at++;
  return at;
}

static inline span json_name(const json_view *view, size_t i) {
  return (span){view->text.at + view->members[i].name, view->members[i].name_size};
}

static inline span json_value(const json_view *view, size_t i) {
  return (span){view->text.at + view->members[i].value, view->members[i].value_size};
}

// The rest works on valid text.

// Views an object or array. The view lasts until `index` is used again.
json_view json_open(span value, json_index *index);

// The text of the first member of that name, if `view` is an object that has one.
span json_find(const json_view *view, span name);

// The content of a quoted string: a part of `quoted` where it has no escapes, else a part of `scratch`.
// A lone surrogate becomes U+FFFD, as it does in the service.
span json_unquote(span quoted, buffer *scratch);

// Whether a quoted string holds exactly `text`.
bool json_string_is(span quoted, span text);

// Appends `text` as a JSON string, escaping only what must be.
void json_quote(span text, buffer *out);

typedef struct {
  span name;
  span text; // the new value, or with `rename` the new quoted name; no text removes the member
  bool rename;
  bool used; // set by json_splice
} json_edit;

// Appends the object with the edits made, and every other byte as it was. New members go last.
void json_splice(const json_view *view, json_edit *edits, size_t count, buffer *out);

#endif

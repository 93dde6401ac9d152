// Reading and editing JSON that the scanner has accepted.
#include <stdio.h>

#include "json.h"

json_view json_open(span value, json_index *index) {
  index->count = 0;
  json_result result = json_scan(value.at, value.at + value.size, index);
  return (json_view){value, index->items, index->count, result.flags};
}

static span inside(span quoted) { return (span){quoted.at + 1, quoted.size - 2}; }

// Whether the text between the quotes is `text` as it stands. Names are too short for a call to memcmp to pay.
static inline bool is_spelt(span quoted, span text) {
  if (quoted.size != text.size + 2) return false;
  for (size_t i = 0; i < text.size; i++) {
    if (quoted.at[i + 1] != text.at[i] || text.at[i] == '\\') return false;
  }
  return true;
}

static inline bool has_name(const json_view *view, size_t i, span name) {
  span quoted = json_name(view, i);
  return view->flags & JSON_ESCAPED_NAMES ? json_string_is(quoted, name) : is_spelt(quoted, name);
}

span json_find(const json_view *view, span name) {
  for (size_t i = 0; i < view->count; i++) {
    if (has_name(view, i, name)) return json_value(view, i);
  }
  return (span){0};
}

static unsigned hex4(const char *at) {
  unsigned value = 0;
  for (int i = 0; i < 4; i++)
    value = value * 16 + (unsigned)(is_digit(at[i]) ? at[i] - '0' : (at[i] | 0x20) - 'a' + 10);
  return value;
}

static void add_utf8(buffer *out, unsigned code) {
  static const unsigned char lead[] = {0, 0xC0, 0xE0, 0xF0};
  int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  buffer_add_byte(out, (char)(lead[more] | code >> (6 * more)));
  while (more--) buffer_add_byte(out, (char)(0x80 | (code >> (6 * more) & 0x3F)));
}

static const char escape_letters[] = "\"\\bfnrt/";
static const char escaped_bytes[] = "\"\\\b\f\n\r\t/";

// Appends what the escape at `at` stands for, and returns the position after it.
static const char *add_unescaped(buffer *out, const char *at) {
  if (at[1] != 'u') {
    buffer_add_byte(out, escaped_bytes[strchr(escape_letters, at[1]) - escape_letters]);
    return at + 2;
  }
  unsigned code = hex4(at + 2);
  at += 6;
  if ((code & 0xFC00) == 0xD800 && at[0] == '\\' && at[1] == 'u' && (hex4(at + 2) & 0xFC00) == 0xDC00) {
    add_utf8(out, 0x10000 + ((code & 0x3FF) << 10) + (hex4(at + 2) & 0x3FF));
    return at + 6;
  }
  add_utf8(out, (code & 0xF800) == 0xD800 ? 0xFFFD : code);
  return at;
}

span json_unquote(span quoted, buffer *scratch) {
  span text = inside(quoted);
  const char *at = text.at;
  const char *end = at + text.size;
  const char *escape = memchr(at, '\\', text.size);
  if (!escape) return text;
  scratch->size = 0;
  for (; escape; escape = memchr(at, '\\', (size_t)(end - at))) {
    buffer_add(scratch, span_between(at, escape));
    at = add_unescaped(scratch, escape);
  }
  buffer_add(scratch, span_between(at, end));
  return buffer_span(scratch);
}

bool json_string_is(span quoted, span text) {
  if (quoted.size <= text.size + 2) return is_spelt(quoted, text); // an escape is longer than what it stands for
  buffer scratch = {0};
  bool same = span_equal(json_unquote(quoted, &scratch), text);
  if (scratch.at) buffer_free(&scratch);
  return same;
}

void json_quote(span text, buffer *out) {
  const char *copied = text.at;
  const char *end = text.at + text.size;
  buffer_add_byte(out, '"');
  for (const char *at = text.at; at < end; at++) {
    if ((unsigned char)*at >= ' ' && *at != '"' && *at != '\\') continue;
    const char *known = *at ? strchr(escaped_bytes, *at) : NULL;
    char escape[8];
    int size = known ? snprintf(escape, sizeof escape, "\\%c", escape_letters[known - escaped_bytes])
                     : snprintf(escape, sizeof escape, "\\u%04x", (unsigned)*at);
    buffer_add(out, span_between(copied, at));
    buffer_add(out, (span){escape, (size_t)size});
    copied = at + 1;
  }
  buffer_add(out, span_between(copied, end));
  buffer_add_byte(out, '"');
}

static const json_edit *take_edit(const json_view *view, size_t i, json_edit *edits, size_t count) {
  for (json_edit *edit = edits; edit < edits + count; edit++) {
    if (!has_name(view, i, edit->name)) continue;
    edit->used = true;
    return edit;
  }
  return NULL;
}

static const char *end_of(span s) { return s.at + s.size; }

void json_splice(const json_view *view, json_edit *edits, size_t count, buffer *out) {
  const char *after = view->count ? json_name(view, 0).at : view->text.at + 1;
  buffer_add(out, span_between(view->text.at, after));
  bool any = false;
  for (size_t i = 0; i < view->count; i++) {
    const json_edit *edit = take_edit(view, i, edits, count);
    span name = json_name(view, i);
    span value = json_value(view, i);
    const char *from = any ? after : name.at; // with the comma before it, unless it has become the first
    after = end_of(value);
    if (edit && !edit->text.at) continue;
    any = true;
    if (edit) {
      span replaced = edit->rename ? name : value;
      buffer_add(out, span_between(from, replaced.at));
      buffer_add(out, edit->text);
      from = end_of(replaced);
    }
    buffer_add(out, span_between(from, after));
  }
  for (const json_edit *edit = edits; edit < edits + count; edit++) {
    if (edit->used || edit->rename || !edit->text.at) continue;
    if (any) buffer_add_byte(out, ',');
    any = true;
    json_quote(edit->name, out);
    buffer_add_byte(out, ':');
    buffer_add(out, edit->text);
  }
  buffer_add(out, span_between(after, end_of(view->text)));
}

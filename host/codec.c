#include "codec.h"

#include <stdlib.h>

#include "culture.h"

static const char illegal[] = "/\\?#";
static const char sequences[][4] = {"^2F", "^5C", "^3F", "^23"};

static bool is_illegal(char c) { return c == '/' || c == '\\' || c == '?' || c == '#'; }

void codec_add_escaped(codec_escape escape, span text, buffer *out) {
  char *to = buffer_reserve(out, 3 * text.size);
  for (const char *at = text.at; at < text.at + text.size; at++) {
    if (escape == ESCAPE_ALL && is_illegal(*at)) {
      memcpy(to, sequences[strchr(illegal, *at) - illegal], 3);
      to += 3;
      continue;
    }
    if (*at == '|' && escape != ESCAPE_NONE) *to++ = escape == ESCAPE_EF3 ? '/' : '^';
    *to++ = *at;
  }
  out->size = (size_t)(to - out->at);
}

bool codec_is_marked(span id) {
  for (size_t i = 0; i < id.size; i++) {
    if (is_illegal(id.at[i])) return true;
    if (id.at[i] != '^' || id.size - i < 3) continue;
    for (size_t n = 0; n < sizeof sequences / sizeof *sequences; n++) {
      if (memcmp(id.at + i, sequences[n], 3) == 0) return true;
    }
  }
  return id.size == 0;
}

span codec_stored_id(const json_view *doc, codec_scratch *scratch) {
  span id = json_find(doc, SPAN("id"));
  return id.at && *id.at == '"' ? json_unquote(id, &scratch->id) : (span){0};
}

static bool is_number(span value) { return is_digit(*value.at) || *value.at == '-'; }

static bool is_integer(span value) {
  for (size_t i = *value.at == '-'; i < value.size; i++) {
    if (!is_digit(value.at[i])) return false;
  }
  return true;
}

static bool is_flat_array(span value, codec_scratch *scratch) {
  if (*value.at != '[') return false;
  json_view items = json_open(value, &scratch->index);
  for (size_t i = 0; i < items.count; i++) {
    if (strchr("[{", *json_value(&items, i).at)) return false;
  }
  return true;
}

enum { SECONDS_END = sizeof "2026-01-02T03:04:05" - 1, FRACTION_DIGITS = 7 };

// Whether a value is a string that starts like `pattern`, in which 0 stands for any digit.
static bool starts_like(span value, span pattern, codec_scratch *scratch) {
  if (*value.at != '"') return false;
  span text = json_unquote(value, &scratch->value);
  if (text.size < pattern.size) return false;
  for (size_t i = 0; i < pattern.size; i++) {
    if (pattern.at[i] == '0' ? !is_digit(text.at[i]) : text.at[i] != pattern.at[i]) return false;
  }
  return true;
}

static bool fits(codec_kind kind, span value, codec_scratch *scratch) {
  if (*value.at == 'n') return true; // a converter can yield null for any type
  switch (kind) {
  case KIND_ANY: return *value.at != '{' && (*value.at != '[' || is_flat_array(value, scratch));
  case KIND_SCALAR: return *value.at != '{' && *value.at != '[';
  case KIND_INTEGER: return is_integer(value);
  case KIND_BOOLEAN: return *value.at == 't' || *value.at == 'f';
  case KIND_ARRAY: return is_flat_array(value, scratch);
  case KIND_DOUBLE:
  case KIND_SINGLE: return is_number(value) || *value.at == '"'; // "Infinity" and "NaN" are strings
  case KIND_DATE_ONLY: return starts_like(value, SPAN("0000-00-00"), scratch);
  case KIND_TIME_ONLY: return starts_like(value, SPAN("00:00"), scratch);
  case KIND_DATE_TIME:
  case KIND_DATE_TIME_OFFSET:
  case KIND_LOCAL_DATE_TIME: return starts_like(value, SPAN("0000-00-00T00:00:00"), scratch);
  default: return *value.at == '"';
  }
}

static span find_value(const codec_part *part, const json_view *doc, codec_scratch *scratch) {
  span value = json_find(doc, part->path[0]);
  for (size_t level = 1; value.at && level < part->depth; level++) {
    json_view inner = json_open(value, &scratch->index);
    value = json_find(&inner, part->path[level]);
  }
  return !value.at && part->or_id ? json_find(doc, SPAN("id")) : value;
}

codec_result codec_read(codec_key *key, const json_view *doc, const span *given, codec_scratch *scratch) {
  for (size_t i = 0; i < key->recipe->count; i++) {
    const codec_part *part = &key->recipe->parts[i];
    span value = part->literal;
    if (part->depth) value = find_value(part, doc, scratch);
    else if (!value.at && given) value = given[part->slot];
    if (!value.at) return (codec_result){CODEC_MISSING, i};
    if (!fits(part->kind, value, scratch)) return (codec_result){CODEC_WRONG_TYPE, i};
    key->values[i] = value;
    key->local[i] = (span){0};
  }
  return (codec_result){CODEC_OK, 0};
}

// The kind that says how a value's text depends on culture, or KIND_ANY if it does not.
static codec_kind local_kind(codec_kind kind, span value) {
  if (*value.at == 'n') return KIND_ANY;
  if (kind >= KIND_DOUBLE) return kind;
  if (!is_number(value)) return KIND_ANY;
  if (!is_integer(value)) return KIND_DOUBLE;
  return *value.at == '-' ? KIND_INTEGER : KIND_ANY;
}

// The round-trip format always has seven fraction digits, where the JSON drops trailing zeroes.
static void add_date_time(codec_escape escape, span text, buffer *out) {
  const char *at = text.at + SECONDS_END;
  const char *end = text.at + text.size;
  codec_add_escaped(escape, span_between(text.at, at), out);
  buffer_add_byte(out, '.');
  if (at < end && *at == '.') at++;
  for (int i = 0; i < FRACTION_DIGITS; i++) {
    if (at < end && is_digit(*at)) buffer_add_byte(out, *at++);
    else buffer_add_byte(out, '0');
  }
  codec_add_escaped(escape, span_between(at, end), out);
}

static void add_value(codec_escape escape, codec_kind kind, span value, buffer *out, codec_scratch *scratch) {
  if (*value.at == '"') {
    span text = json_unquote(value, &scratch->value);
    if (kind == KIND_DATE_TIME) add_date_time(escape, text, out);
    else codec_add_escaped(escape, text, out);
  } else if (*value.at == '[') {
    json_view items = json_open(value, &scratch->index);
    for (size_t i = 0; i < items.count; i++) {
      add_value(escape, KIND_ANY, json_value(&items, i), out, scratch);
      buffer_add_byte(out, '|');
    }
  } else if (*value.at == 't' || *value.at == 'f') {
    buffer_add(out, *value.at == 't' ? SPAN("True") : SPAN("False"));
  } else {
    buffer_add(out, value);
  }
}

// Appends the text of a part taken from an id. Returns false if it holds what its writer would have escaped,
// or any escape but `^2F`.
static bool add_unescaped(codec_escape escape, span text, buffer *out) {
  for (size_t i = 0; i < text.size; i++) {
    char c = text.at[i];
    if (escape == ESCAPE_ALL && text.size - i >= 3 && memcmp(text.at + i, "^2F", 3) == 0) {
      c = '/';
      i += 2;
    } else if (c == '^' || (is_illegal(c) && (c != '/' || escape == ESCAPE_ALL))) {
      return false;
    }
    buffer_add_byte(out, c);
  }
  return true;
}

// The usual part, and a short cut: a string that `rest` starts with, and that has nothing to unquote or escape.
static bool starts_with_plain_string(span rest, span value) {
  static const bool is_special[256] = {['|'] = true, ['/'] = true, ['\\'] = true, ['?'] = true, ['#'] = true};
  if (*value.at != '"' || value.size - 2 > rest.size) return false;
  for (size_t i = 0; i < value.size - 2; i++) {
    if (rest.at[i] != value.at[i + 1] || is_special[(unsigned char)rest.at[i]]) return false;
  }
  return true;
}

// Returns the position after part `i` of the id, which starts at `rest`, or NULL if that is not the part.
static const char *match_part(codec_key *key, size_t i, span rest, codec_scratch *scratch) {
  const codec_recipe *recipe = key->recipe;
  if (recipe->parts[i].kind <= KIND_STRING && starts_with_plain_string(rest, key->values[i])) {
    return rest.at + key->values[i].size - 2;
  }
  codec_kind local = local_kind(recipe->parts[i].kind, key->values[i]);
  buffer *text = &scratch->part;
  text->size = 0;
  if (local == KIND_ANY) {
    add_value(recipe->escape, recipe->parts[i].kind, key->values[i], text, scratch);
    bool same = text->size <= rest.size && span_equal(buffer_span(text), (span){rest.at, text->size});
    return same ? rest.at + text->size : NULL;
  }
  const char *pipe = memchr(rest.at, '|', rest.size);
  key->local[i] = pipe ? span_between(rest.at, pipe) : rest;
  bool same =
      add_unescaped(recipe->escape, key->local[i], text) && culture_fits(local, key->values[i], buffer_span(text));
  return same ? rest.at + key->local[i].size : NULL;
}

bool codec_matches(codec_key *key, span id, codec_scratch *scratch) {
  const char *at = id.at;
  const char *end = id.at + id.size;
  for (size_t i = 0; at && i < key->recipe->count; i++) {
    if (i > 0 && (at == end || *at++ != '|')) return false;
    at = match_part(key, i, span_between(at, end), scratch);
  }
  return at == end;
}

static span old_text(const codec_key *old, size_t slot, span value) {
  for (size_t i = 0; old && i < old->recipe->count; i++) {
    if (old->local[i].at && old->recipe->parts[i].slot == slot && span_equal(old->values[i], value)) {
      return old->local[i];
    }
  }
  return (span){0};
}

codec_result codec_build(const codec_key *key, const codec_key *old, buffer *out, codec_scratch *scratch) {
  const codec_recipe *recipe = key->recipe;
  for (size_t i = 0; i < recipe->count; i++) {
    const codec_part *part = &recipe->parts[i];
    if (i > 0) buffer_add_byte(out, '|');
    if (local_kind(part->kind, key->values[i]) == KIND_ANY) {
      add_value(recipe->escape, part->kind, key->values[i], out, scratch);
      continue;
    }
    span text = old_text(old, part->slot, key->values[i]);
    if (!text.at) return (codec_result){CODEC_NEEDS_CULTURE, i};
    scratch->part.size = 0;
    add_unescaped(old->recipe->escape, text, &scratch->part);
    codec_add_escaped(recipe->escape, buffer_span(&scratch->part), out);
  }
  return (codec_result){CODEC_OK, 0};
}

void codec_scratch_free(codec_scratch *scratch) {
  free(scratch->index.items);
  buffer_free(&scratch->id);
  buffer_free(&scratch->value);
  buffer_free(&scratch->part);
}

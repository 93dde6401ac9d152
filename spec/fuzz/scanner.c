// The scanner agrees with a plain recursive one on what is JSON, and its index is good for splicing.
#include <ctype.h>

#include "fuzz.h"
#include "json.h"

// The reference. Each step returns the position after what it read, or NULL.

static const char *blanks(const char *at) { return at + strspn(at, " \t\r\n"); }

static const char *digits(const char *at) { return is_digit(*at) ? at + strspn(at, "0123456789") : NULL; }

static const char *number(const char *at) {
  if (*at == '-') at++;
  at = *at == '0' ? at + 1 : digits(at);
  if (at && *at == '.') at = digits(at + 1);
  if (at && (*at == 'e' || *at == 'E')) at = digits(at + 1 + (at[1] == '+' || at[1] == '-'));
  return at;
}

static const char *wide_character(const char *at) {
  static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
  int size = 0;
  while (size < 5 && (*at & 0x80 >> size)) size++;
  if (size < 2 || size > 4) return NULL;
  unsigned code = (unsigned char)*at & 0x7FU >> size;
  for (int i = 1; i < size; i++) {
    if ((at[i] & 0xC0) != 0x80) return NULL;
    code = code << 6 | (at[i] & 0x3F);
  }
  return code >= least[size] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? at + size : NULL;
}

static const char *escape(const char *at) {
  if (*at != 'u') return *at && strchr("\"\\/bfnrt", *at) ? at + 1 : NULL;
  for (int i = 1; i <= 4; i++) {
    if (!isxdigit((unsigned char)at[i])) return NULL;
  }
  return at + 5;
}

static const char *string(const char *at) {
  if (*at++ != '"') return NULL;
  while (at && *at != '"') {
    if (*at == '\\') at = escape(at + 1);
    else if (*at & 0x80) at = wide_character(at);
    else at = *at < ' ' ? NULL : at + 1;
  }
  return at ? at + 1 : NULL;
}

static const char *value(const char *at, int depth);

static const char *container(const char *at, int depth) {
  char close = *at == '{' ? '}' : ']';
  if (depth > JSON_MAX_DEPTH) return NULL;
  if (*blanks(at + 1) == close) return blanks(at + 1) + 1;
  do {
    at = blanks(at + 1);
    if (close == '}') {
      at = string(at);
      if (!at || *blanks(at) != ':') return NULL;
      at = blanks(blanks(at) + 1);
    }
    at = value(at, depth);
    if (!at) return NULL;
    at = blanks(at);
  } while (*at == ',');
  return *at == close ? at + 1 : NULL;
}

static const char *value(const char *at, int depth) {
  if (*at == '"') return string(at);
  if (*at == '{' || *at == '[') return container(at, depth + 1);
  if (strncmp(at, "true", 4) == 0 || strncmp(at, "null", 4) == 0) return at + 4;
  return strncmp(at, "false", 5) == 0 ? at + 5 : number(at);
}

static bool is_value(span text) { return value(text.at, 0) == text.at + text.size; }

// The checks.

static void check_requoting(span quoted) {
  buffer first = {0}, again = {0}, second = {0};
  span text = json_unquote(quoted, &first);
  json_quote(text, &again);
  CHECK(is_value(buffer_span(&again)));
  CHECK(span_equal(text, json_unquote(buffer_span(&again), &second)));
  CHECK(json_string_is(quoted, text));
  buffer_free(&first);
  buffer_free(&again);
  buffer_free(&second);
}

// Sets or removes a member. All the others must keep their text and order.
static void check_splice(const json_view *view, span name, span text) {
  buffer out = {0};
  json_index index = {0};
  json_splice(view, &(json_edit){.name = name, .text = text}, 1, &out);
  CHECK(is_value(buffer_span(&out)));
  json_view spliced = json_open(buffer_span(&out), &index);
  span found = json_find(&spliced, name);
  CHECK(text.at ? found.at && span_equal(found, text) : !found.at);
  size_t next = 0;
  for (size_t i = 0; i < view->count; i++) {
    bool is_edited = json_string_is(json_name(view, i), name);
    if (is_edited && !text.at) continue;
    CHECK(next < spliced.count && span_equal(json_name(view, i), json_name(&spliced, next)));
    CHECK(span_equal(is_edited ? text : json_value(view, i), json_value(&spliced, next++)));
  }
  CHECK(spliced.count == next + (text.at && !json_find(view, name).at));
  buffer_free(&out);
  free(index.items);
}

static void check_object(const json_view *view) {
  buffer scratch = {0}, copy = {0};
  json_splice(view, &(json_edit){0}, 0, &copy);
  CHECK(span_equal(view->text, buffer_span(&copy)));
  for (size_t i = 0; i < view->count; i++) CHECK(is_value(json_name(view, i)));
  span name = view->count ? json_unquote(json_name(view, view->text.size % view->count), &scratch) : SPAN("");
  check_splice(view, name, SPAN("[4.50]"));
  check_splice(view, name, (span){0});
  check_splice(view, SPAN("id"), SPAN("\"new\""));
  buffer_free(&scratch);
  buffer_free(&copy);
}

// The export reader takes a fault at the very end to mean that it must read more.
static void check_cut(span text) {
  size_t size = 1 + (unsigned char)text.at[text.size / 2] % (text.size - 1);
  char *cut = terminated((span){text.at, size});
  json_result result = json_scan(cut, cut + size, NULL);
  CHECK(result.error && result.stop == cut + size);
  free(cut);
}

static void check_container(const json_view *view) {
  for (size_t i = 0; i < view->count; i++) {
    span member = json_value(view, i);
    CHECK(is_value(member));
    if (*member.at == '"') check_requoting(member);
  }
  if (*view->text.at == '{') check_object(view);
  check_cut(view->text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = terminated((span){(const char *)data, size});
  json_index index = {0};
  json_result result = json_scan(text, text + size, &index);
  CHECK(result.stop >= text && result.stop <= text + size);
  CHECK(value(text, 0) == (result.error ? NULL : result.stop));
  if (!result.error && (*text == '{' || *text == '[')) {
    check_container(&(json_view){span_between(text, result.stop), index.items, index.count, result.flags});
  }
  free(index.items);
  free(text);
  return 0;
}

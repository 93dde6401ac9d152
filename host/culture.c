#include "culture.h"

#include <stdlib.h>

enum { MAX_TEXT = 96 };

static const struct {
  span local;
  char plain; // 0 to drop it
} symbols[] = {
    {{",", 1}, '.'},
    {{"/", 1}, '.'},                // the decimal separator of Persian on Windows
    {{"\xD9\xAB", 2}, '.'},         // Arabic decimal separator
    {{"\xE2\x88\x92", 3}, '-'},     // minus sign
    {{"\xD8\xA7\xD8\xB3", 4}, 'E'}, // Arabic exponent
    {{"\xD8\x9C", 2}, 0},           // Arabic letter mark
    {{"\xE2\x80\x8E", 3}, 0},       // left-to-right mark
    {{"\xE2\x80\x8F", 3}, 0},       // right-to-left mark
};

// Rewrites a number in the invariant culture. Returns false if it holds anything that no number does.
static bool make_plain(span text, char plain[static MAX_TEXT + 1]) {
  for (size_t i = 0; i < text.size;) {
    size_t n = 0;
    size_t count = sizeof symbols / sizeof *symbols;
    for (; n < count; n++) {
      span local = symbols[n].local;
      if (local.size <= text.size - i && span_equal(local, (span){text.at + i, local.size})) break;
    }
    if (n < count) {
      if (symbols[n].plain) *plain++ = symbols[n].plain;
      i += symbols[n].local.size;
    } else if (is_digit(text.at[i]) || (text.at[i] && strchr("+-.Ee", text.at[i]))) {
      *plain++ = text.at[i++];
    } else {
      return false;
    }
  }
  *plain = '\0';
  return true;
}

// The service drops a decimal's scale and rounds it to a double, so fractions are compared by value.
static bool is_same_number(codec_kind kind, span value, span text) {
  char plain[MAX_TEXT + 1];
  if (!make_plain(text, plain)) return false;
  if (kind == KIND_INTEGER) return span_equal(value, (span){plain, strlen(plain)});
  char *end = NULL;
  bool same = kind == KIND_SINGLE ? strtof(plain, &end) == strtof(value.at, NULL)
                                  : strtod(plain, &end) == strtod(value.at, NULL);
  return same && end != plain && is_digit(end[-1]) && *end == '\0';
}

// Whether the text has from `least` to `most` runs of digits, none longer than `longest`.
static bool has_numbers(span text, int least, int most, int longest) {
  int count = 0;
  int length = 0;
  for (size_t i = 0; i < text.size; i++) {
    length = is_digit(text.at[i]) ? length + 1 : 0;
    count += length == 1;
    if (length > longest) return false;
  }
  return count >= least && count <= most;
}

// No date starts with a Latin letter, but for an era that stands apart, as in "AP 1405/6/28".
static bool starts_like_date(span text) {
  size_t i = 0;
  while (i < text.size && (text.at[i] | 0x20) >= 'a' && (text.at[i] | 0x20) <= 'z') i++;
  return i == 0 || (i < text.size && text.at[i] == ' ');
}

bool culture_fits(codec_kind kind, span value, span text) {
  if (text.size == 0 || text.size > MAX_TEXT) return false;
  if (*text.at == '/' || text.at[text.size - 1] == '/') return false; // it only ever separates numbers
  switch (kind) {
  case KIND_DATE_ONLY: return has_numbers(text, 3, 3, 4) && starts_like_date(text) && !memchr(text.at, ':', text.size);
  case KIND_TIME_ONLY: return has_numbers(text, 2, 3, 2);
  case KIND_LOCAL_DATE_TIME: return has_numbers(text, 6, 6, 4);
  case KIND_DATE_TIME_OFFSET: return has_numbers(text, 8, 8, 4);
  default: break;
  }
  if (*value.at != '"') return is_same_number(kind, value, text);
  bool is_special = json_string_is(value, SPAN("NaN")) || json_string_is(value, SPAN("Infinity")) ||
                    json_string_is(value, SPAN("-Infinity"));
  return is_special && has_numbers(text, 0, 0, 0);
}

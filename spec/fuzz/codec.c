// An id that the codec builds matches its key, and an id that matches can be taken to another format and back.
// The input is a digit for each of two escapes, a letter for the kind of each of a, b and c.d, and then a document.
#include "codec.h"
#include "fuzz.h"

enum { PARTS = 3, HEADER = 2 + PARTS, ESCAPES = ESCAPE_EF3 + 1, KINDS = KIND_LOCAL_DATE_TIME + 1 };

static codec_scratch scratch;

// The recipe has as many parts as there are letters.
static void make_recipe(codec_recipe *recipe, uint8_t escape, const uint8_t *kinds) {
  const codec_part parts[PARTS] = {
      {.path = {SPAN("a")}, .depth = 1, .slot = 1},
      {.path = {SPAN("b")}, .depth = 1, .slot = 2},
      {.path = {SPAN("c"), SPAN("d")}, .depth = 2, .slot = 3},
  };
  recipe->escape = (codec_escape)(escape % ESCAPES);
  for (recipe->count = 0; recipe->count < PARTS && kinds[recipe->count] >= 'a'; recipe->count++) {
    recipe->parts[recipe->count] = parts[recipe->count];
    recipe->parts[recipe->count].kind = (codec_kind)((kinds[recipe->count] - 'a') % KINDS);
  }
}

// `key` has matched `id`.
static void check_round_trip(const codec_key *key, span id, codec_key *other) {
  buffer moved = {0}, back = {0};
  CHECK(codec_build(other, key, &moved, &scratch).problem == CODEC_OK);
  span new_id = buffer_span(&moved);
  CHECK(codec_matches(other, new_id, &scratch));
  CHECK(codec_build(key, other, &back, &scratch).problem == CODEC_OK);
  CHECK(span_equal(id, buffer_span(&back)));

  // The server's filter rests on this: between EF 10 and 11, only a marked id changes.
  bool is_10_to_11 = key->recipe->escape == ESCAPE_ALL && other->recipe->escape == ESCAPE_PIPE;
  CHECK(!is_10_to_11 || codec_is_marked(id) || span_equal(id, new_id));
  for (size_t i = 0; other->recipe->escape == ESCAPE_ALL && i < new_id.size; i++) {
    CHECK(!memchr("/\\?#", new_id.at[i], 4));
  }

  // No part swallows one that the rule forgot.
  buffer_add(&moved, SPAN("|1"));
  CHECK(!codec_matches(other, buffer_span(&moved), &scratch));
  buffer_free(&moved);
  buffer_free(&back);
}

static void check_document(const json_view *doc, const uint8_t *header) {
  static codec_recipe recipes[2];
  make_recipe(&recipes[0], header[0], header + 2);
  make_recipe(&recipes[1], header[1], header + 2);
  codec_key key = {.recipe = &recipes[0]}, other = {.recipe = &recipes[1]};
  if (codec_read(&key, doc, NULL, &scratch).problem) return;
  CHECK(codec_read(&other, doc, NULL, &scratch).problem == CODEC_OK);

  buffer built = {0};
  bool is_built = codec_build(&key, NULL, &built, &scratch).problem == CODEC_OK;
  CHECK(!is_built || codec_matches(&key, buffer_span(&built), &scratch));
  if (is_built) check_round_trip(&key, buffer_span(&built), &other);

  span stored = codec_stored_id(doc, &scratch);
  if (stored.at && codec_matches(&key, stored, &scratch)) {
    CHECK(!is_built || span_equal(stored, buffer_span(&built)));
    check_round_trip(&key, stored, &other);
  }
  buffer_free(&built);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size <= HEADER || data[HEADER] != '{') return 0;
  char *text = terminated((span){(const char *)data + HEADER, size - HEADER});
  json_index index = {0};
  json_result result = json_scan(text, text + size - HEADER, &index);
  if (!result.error) {
    check_document(&(json_view){span_between(text, result.stop), index.items, index.count, result.flags}, data);
  }
  free(index.items);
  free(text);
  return 0;
}

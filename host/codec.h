// The id codec: turns a document's key values into the id that one EF version writes for them.
#ifndef COSMID_CODEC_H
#define COSMID_CODEC_H

#include "json.h"

enum { CODEC_MAX_PARTS = 32, CODEC_MAX_PATH = 8 };

typedef enum {
  ESCAPE_NONE, // a single value from EF 10 on, and a key stored as the id
  ESCAPE_PIPE, // EF 5 and 11: `|` becomes `^|`
  ESCAPE_ALL,  // EF 6 to 10: and `/ \ ? #` become `^2F ^5C ^3F ^23`
  ESCAPE_EF3,  // `|` becomes `/|`
} codec_escape;

typedef enum {
  KIND_ANY,    // judged by the JSON value
  KIND_SCALAR, // the same, but no array
  KIND_STRING, // up to here, a string's text is its content
  KIND_INTEGER,
  KIND_BOOLEAN,
  KIND_DATE_TIME,
  KIND_ARRAY,
  // The text of these depends on the app's culture, as does that of a negative integer.
  KIND_DOUBLE,
  KIND_SINGLE,
  KIND_DATE_ONLY,
  KIND_TIME_ONLY,
  KIND_DATE_TIME_OFFSET,
  KIND_LOCAL_DATE_TIME, // DateTime up to EF 5
} codec_kind;

// A part's value is `literal` if set, else the member at `path`, else the one that the caller gives for `slot`.
typedef struct {
  codec_kind kind;
  span literal; // JSON text
  span path[CODEC_MAX_PATH];
  size_t depth;
  bool or_id;  // read `id` where the member is absent
  size_t slot; // the same in every recipe that uses this key property
} codec_part;

// How one entity's id is made under one format.
typedef struct {
  codec_escape escape;
  size_t count;
  codec_part parts[CODEC_MAX_PARTS];
} codec_recipe;

// One document's key under a recipe.
typedef struct {
  const codec_recipe *recipe;
  span values[CODEC_MAX_PARTS]; // JSON text
  span local[CODEC_MAX_PARTS];  // after a match: the stored id's text for each part that depends on culture
} codec_key;

// Working memory, one for each thread. All zeroes to begin with.
typedef struct {
  json_index index;
  buffer id, value, part;
} codec_scratch;

typedef enum { CODEC_OK, CODEC_MISSING, CODEC_WRONG_TYPE, CODEC_NEEDS_CULTURE } codec_problem;

typedef struct {
  codec_problem problem;
  size_t part; // the one that has the problem
} codec_result;

// Finds the key's values in `doc`. `given` holds JSON text by slot; it may be NULL if every part has a path.
codec_result codec_read(codec_key *key, const json_view *doc, const span *given, codec_scratch *scratch);

// Whether a key that codec_read accepted gives `id`.
bool codec_matches(codec_key *key, span id, codec_scratch *scratch);

// Appends the key's id. Parts that depend on culture come from `old`, a matched key with the same value there.
codec_result codec_build(const codec_key *key, const codec_key *old, buffer *out, codec_scratch *scratch);

// Appends one part's text, escaped.
void codec_add_escaped(codec_escape escape, span text, buffer *out);

// The document's id, in `doc` or in `scratch->id`; no value unless it is a string.
span codec_stored_id(const json_view *doc, codec_scratch *scratch);

// Whether an id is empty, or holds one of `/ \ ? #` or the escape sequence for one.
bool codec_is_marked(span id);

void codec_scratch_free(codec_scratch *scratch);

#endif

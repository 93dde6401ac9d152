#include "sieve.h"

const sieve_claim *sieve_find(const sieve *s, const json_view *doc) {
  const char *field = NULL;
  span value = {0};
  for (const sieve_claim *claim = s->claims; claim < s->claims + s->count; claim++) {
    if (!claim->field.at) return claim;
    if (claim->field.at != field) value = json_find(doc, claim->field); // most entities share one field
    field = claim->field.at;
    if (!value.at || claim->is_string != (*value.at == '"')) continue;
    if (claim->is_string ? json_string_is(value, claim->value) : span_equal(value, claim->value)) return claim;
  }
  return NULL;
}

const sieve_claim *sieve_pass(const sieve *s, const json_view *doc, codec_scratch *scratch) {
  const sieve_claim *claim = sieve_find(s, doc);
  if (!claim || !claim->may_pass) return NULL;
  span id = codec_stored_id(doc, scratch);
  if (!id.at || codec_is_marked(id)) return NULL;
  if (!claim->recipe) return claim;
  codec_key key; // large, and codec_read fills in what is used
  key.recipe = claim->recipe;
  return codec_read(&key, doc, NULL, scratch).problem == CODEC_OK && codec_matches(&key, id, scratch) ? claim : NULL;
}

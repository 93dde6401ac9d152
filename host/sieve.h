// Picks a document's entity by its discriminator, and passes over the documents that need no decision.
// Lua fills the sieve in; worker threads only read it.
#ifndef COSMID_SIEVE_H
#define COSMID_SIEVE_H

#include "codec.h"

typedef struct {
  span field; // no value claims every document
  span value; // the content of a string, or else JSON text
  bool is_string;
  bool may_pass;              // false where Lua must see each document
  const codec_recipe *recipe; // must give the stored id for a document to pass; NULL accepts any id
} sieve_claim;

typedef struct {
  size_t count;
  sieve_claim claims[];
} sieve;

// The first claim that fits the document, or NULL.
const sieve_claim *sieve_find(const sieve *s, const json_view *doc);

// The claim under which the document passes, or NULL. One with a marked id never passes.
const sieve_claim *sieve_pass(const sieve *s, const json_view *doc, codec_scratch *scratch);

#endif

#include "batch.h"

#include <stdlib.h>

void batch_reset(batch *b, size_t at, framing start, const sieve *s) {
  size_t claims = s ? s->count : 0;
  if (!b->passed) b->passed = allocate(claims, sizeof *b->passed);
  memset(b->passed, 0, claims * sizeof *b->passed);
  b->at = at;
  b->framing = start;
  b->error = NULL;
  b->replies = b->count = b->index.count = 0;
}

// The documents of a reply, which unlike a document has no id. `object` may be cut short.
static const char *reply_documents(const json_view *object) {
  if (json_find(object, SPAN("id")).at) return NULL;
  span list = json_find(object, SPAN("Documents"));
  return list.at && *list.at == '[' ? list.at : NULL;
}

// Each step reads one token or document, and changes the batch only if it succeeds.

static json_result step_to(batch *b, const char *at, framing next) {
  b->framing = next;
  return (json_result){.stop = at};
}

static json_result read_object(batch *b, json_scanner *scanner, span text, const char *at, const sieve *s) {
  size_t first = b->index.count;
  json_result result = json_next(scanner, at, &b->index);
  size_t count = b->index.count - first;
  json_view doc = {span_between(at, result.stop), count ? b->index.items + first : NULL, count, result.flags};
  bool too_large = doc.text.size > BATCH_MAX_DOCUMENT;
  b->index.count = first;

  const char *list = b->framing.place == AT_TOP && (!result.error || too_large) ? reply_documents(&doc) : NULL;
  if (list) {
    b->replies++;
    return step_to(b, list + 1, (framing){AT_FIRST_ITEM, true});
  }
  if (too_large) return (json_result){at, "a document is larger than 16 MB", 0};
  if (result.error) return result;

  const sieve_claim *claim = s ? sieve_pass(s, &doc, &b->scratch) : NULL;
  if (claim) {
    b->passed[claim - s->claims]++;
  } else {
    b->documents = grow(b->documents, &b->capacity, b->count + 1, sizeof *b->documents);
    b->documents[b->count++] = (batch_document){(size_t)(at - text.at), doc.text.size, first, count, doc.flags};
    b->index.count += count;
  }
  if (b->framing.place != AT_TOP) b->framing.place = AFTER_ITEM;
  return result;
}

// Reads one of the members that follow a reply's documents, or its closing brace.
static json_result read_reply_end(batch *b, const char *at, const char *end) {
  if (*at == '}') return step_to(b, at + 1, (framing){AT_TOP, false});
  if (*at != ',') return (json_result){at, "expected ',' or '}'", 0};
  at = json_skip_space(at + 1);
  if (*at != '"') return (json_result){at, "expected a name in double quotes", 0};
  json_result name = json_scan(at, end, NULL);
  if (name.error) return name;
  if (json_string_is(span_between(at, name.stop), SPAN("id"))) {
    return (json_result){at, "a document is larger than 16 MB", 0}; // so it was no reply after all
  }
  at = json_skip_space(name.stop);
  if (*at != ':') return (json_result){at, "expected ':'", 0};
  json_result value = json_scan(json_skip_space(at + 1), end, NULL);
  if (value.stop == end) value.error = "the text ends in the middle of a value"; // a number may go on
  return value;
}

static json_result read_punctuation(batch *b, const char *at, const char *end) {
  framing now = b->framing;
  if (now.place == AFTER_DOCUMENTS) return read_reply_end(b, at, end);
  if (now.place == AT_TOP && *at == '[') return step_to(b, at + 1, (framing){AT_FIRST_ITEM, false});
  if (now.place == AFTER_ITEM && *at == ',') return step_to(b, at + 1, (framing){AT_ITEM, now.in_reply});
  if ((now.place == AFTER_ITEM || now.place == AT_FIRST_ITEM) && *at == ']') {
    return step_to(b, at + 1, (framing){now.in_reply ? AFTER_DOCUMENTS : AT_TOP, now.in_reply});
  }
  if (at == end) return (json_result){at, "the text ends before the list of documents does", 0};
  return (json_result){at, now.place == AFTER_ITEM ? "expected ',' or ']'" : "expected a document: a JSON object", 0};
}

batch_state batch_scan(batch *b, span text, size_t limit, bool is_whole, const sieve *s) {
  const char *end = text.at + text.size;
  json_scanner scanner;
  json_begin(&scanner, text.at + b->at, end);
  for (;;) {
    const char *at = json_skip_space(text.at + b->at);
    b->at = (size_t)(at - text.at);
    if (at == end && b->framing.place == AT_TOP) return is_whole ? BATCH_ENDED : BATCH_NEEDS_MORE;

    bool at_document = *at == '{' && b->framing.place < AFTER_ITEM;
    if (at_document && b->framing.place == AT_FIRST_ITEM) b->framing.place = AT_ITEM;
    if (at_document && b->at >= limit) return BATCH_PAUSED;

    json_result step = at_document ? read_object(b, &scanner, text, at, s) : read_punctuation(b, at, end);
    if (step.error && step.stop == end && !is_whole) return BATCH_NEEDS_MORE;
    b->at = (size_t)(step.stop - text.at);
    b->error = step.error;
    if (step.error) return BATCH_FAILED;
  }
}

json_view batch_view(const batch *b, span text, size_t i) {
  const batch_document *doc = &b->documents[i];
  const json_member *members = doc->count ? b->index.items + doc->first_member : NULL;
  return (json_view){{text.at + doc->at, doc->size}, members, doc->count, doc->flags};
}

void batch_free(batch *b) {
  free(b->passed);
  free(b->documents);
  free(b->index.items);
  codec_scratch_free(&b->scratch);
  *b = (batch){0};
}

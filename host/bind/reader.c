// cosmid.native.reader: yields the documents that a sieve does not pass, from an export or from one page of a query.
#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "bind.h"
#include "export.h"
#include "platform.h"

static const char reader_class[] = "cosmid.reader";

// A chunk fits a core's cache.
enum { CHUNK_SIZE = 256 << 10, CHUNKS_PER_PAUSE = 64 };

typedef struct {
  export *export; // NULL for a page
  export_chunk page;
  const export_chunk *chunk;
  span text; // the chunk's
  size_t next, chunks;
  size_t claims;
  size_t passed[];
} reader;

// Pushes a reader that keeps the source and the sieve, arguments 1 and 2, alive.
static reader *new_reader(lua_State *L, const sieve *s) {
  size_t claims = s ? s->count : 0;
  reader *r = new_object(L, reader_class, sizeof *r + claims * sizeof *r->passed);
  r->claims = claims;
  lua_createtable(L, 2, 0);
  for (int i = 1; i <= 2; i++) {
    lua_pushvalue(L, i);
    lua_rawseti(L, -2, i);
  }
  lua_setiuservalue(L, -2, 1);
  return r;
}

static const sieve *optional_sieve(lua_State *L) { return lua_isnoneornil(L, 2) ? NULL : check_sieve(L, 2); }

static void enter(reader *r, const export_chunk *chunk, span text) {
  r->chunk = chunk;
  r->text = text;
  r->next = 0;
  for (size_t i = 0; i < r->claims; i++) r->passed[i] += chunk->batch.passed[i];
}

static void enter_next_chunk(reader *r) {
  const export_chunk *chunk = export_next(r->export);
  enter(r, chunk, buffer_span(&chunk->text));
}

static int f_page(lua_State *L) {
  lua_settop(L, 2);
  span text = check_span(L, 1);
  const sieve *s = optional_sieve(L);
  reader *r = new_reader(L, s);
  batch *b = &r->page.batch;
  batch_reset(b, 0, (framing){AT_TOP, false}, s);
  r->page.state = batch_scan(b, text, SIZE_MAX, true, s);
  if (!b->error && b->replies != 1) b->error = "expected a list named Documents";
  enter(r, &r->page, text);
  return 1;
}

static int f_export(lua_State *L) {
  export_input input = {.read = platform_read_at,
                        .context = check_file(L, 1),
                        .start = (uint64_t)luaL_checkinteger(L, 3),
                        .size = (uint64_t)luaL_checkinteger(L, 4),
                        .chunk_size = CHUNK_SIZE,
                        .threads = platform_cores() - 1};
  luaL_argcheck(L, input.start <= input.size, 3, "past the end");
  const sieve *s = optional_sieve(L);
  reader *r = new_reader(L, s);
  r->export = export_open(input, s);
  enter_next_chunk(r);
  return 1;
}

static int reader_next(lua_State *L) {
  reader *r = luaL_checkudata(L, 1, reader_class);
  luaL_argcheck(L, r->chunk, 1, "the reader is closed");
  while (r->chunk->batch.error || r->next == r->chunk->batch.count) {
    lua_Integer position = (lua_Integer)r->chunk->offset + (lua_Integer)r->chunk->batch.at;
    if (r->chunk->batch.error || r->chunk->state == BATCH_ENDED) {
      lua_pushnil(L);
      lua_pushinteger(L, position);
      lua_pushstring(L, r->chunk->batch.error);
      return 3;
    }
    enter_next_chunk(r);
    if (++r->chunks % CHUNKS_PER_PAUSE == 0) {
      lua_pushboolean(L, false);
      lua_pushinteger(L, position);
      return 2;
    }
  }
  json_view view = batch_view(&r->chunk->batch, r->text, r->next++);
  push_view(L, &view);
  lua_pushinteger(L, (lua_Integer)r->chunk->offset + (view.text.at - r->text.at));
  return 2;
}

static int reader_take_passed(lua_State *L) {
  reader *r = luaL_checkudata(L, 1, reader_class);
  lua_createtable(L, (int)r->claims, 0);
  for (size_t i = 0; i < r->claims; i++) {
    lua_pushinteger(L, (lua_Integer)r->passed[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
    r->passed[i] = 0;
  }
  return 1;
}

static int reader_close(lua_State *L) {
  reader *r = luaL_checkudata(L, 1, reader_class);
  if (r->export) export_close(r->export);
  batch_free(&r->page.batch);
  r->export = NULL;
  r->chunk = NULL;
  return 0;
}

// Converts as much as it can. Returns the UTF-8, the bytes left over, and whether those are invalid and not just cut.
static int f_to_utf8(lua_State *L) {
  span text = check_span(L, 1);
  const char *encoding = luaL_checkstring(L, 2);
  luaL_Buffer result;
  size_t room = 2 * text.size;
  char *to = luaL_buffinitsize(L, &result, room);
  iconv_t converter = iconv_open("UTF-8", encoding);
  luaL_argcheck(L, (intptr_t)converter != -1, 2, "unknown encoding");
  char *from = (char *)text.at;
  size_t left = text.size;
  bool is_invalid = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ;
  iconv_close(converter);
  luaL_pushresultsize(&result, 2 * text.size - room);
  lua_pushlstring(L, from, left);
  lua_pushboolean(L, is_invalid);
  return 3;
}

int open_reader(lua_State *L) {
  static const luaL_Reg methods[] = {{"next", reader_next},
                                     {"take_passed", reader_take_passed},
                                     {"__close", reader_close},
                                     {"__gc", reader_close},
                                     {NULL, NULL}};
  static const luaL_Reg functions[] = {{"page", f_page}, {"export", f_export}, {"to_utf8", f_to_utf8}, {NULL, NULL}};
  luaL_requiref(L, "cosmid.native.json", open_json, false);
  new_class(L, reader_class, methods);
  luaL_newlib(L, functions);
  return 1;
}

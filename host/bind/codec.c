// cosmid.native.codec: id recipes and sieves. Both point into the table that describes them, and keep it alive.
#include "bind.h"

static const char recipe_class[] = "cosmid.recipe";
static const char sieve_class[] = "cosmid.sieve";

static const char *const escapes[] = {"none", "pipe", "all", "ef3", NULL};
static const char *const kinds[] = {
    "any",    "scalar", "string",    "integer",   "boolean",          "date_time",       "array",
    "double", "single", "date_only", "time_only", "date_time_offset", "local_date_time", NULL};
static const char *const problems[] = {NULL, "missing", "type", "culture"};

// Working memory. Only the main thread runs Lua.
static codec_scratch scratch;
static buffer out;

static int field_option(lua_State *L, int table, const char *name, const char *const options[]) {
  lua_getfield(L, table, name);
  int option = luaL_checkoption(L, -1, options[0], options);
  lua_pop(L, 1);
  return option;
}

static void read_part(lua_State *L, codec_part *part) {
  luaL_checktype(L, -1, LUA_TTABLE);
  part->kind = (codec_kind)field_option(L, -1, "kind", kinds);
  part->literal = field_span(L, -1, "literal");
  part->or_id = field_flag(L, -1, "or_id");
  part->slot = (size_t)field_integer(L, -1, "slot");
  if (lua_getfield(L, -1, "path") == LUA_TTABLE) part->depth = lua_rawlen(L, -1);
  luaL_argcheck(L, part->depth <= CODEC_MAX_PATH && part->slot <= CODEC_MAX_PARTS, 2, "past a limit");
  for (size_t level = 0; level < part->depth; level++) {
    part->path[level] = item_span(L, -1, level + 1);
    luaL_argcheck(L, part->path[level].at, 2, "a path holds strings");
  }
  lua_pop(L, 1);
}

static int f_recipe(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  codec_recipe *recipe = new_object(L, recipe_class, sizeof *recipe);
  recipe->escape = (codec_escape)luaL_checkoption(L, 1, NULL, escapes);
  recipe->count = lua_rawlen(L, 2);
  luaL_argcheck(L, recipe->count <= CODEC_MAX_PARTS, 2, "too many parts");
  for (size_t i = 0; i < recipe->count; i++) {
    lua_rawgeti(L, 2, (lua_Integer)i + 1);
    read_part(L, &recipe->parts[i]);
    lua_pop(L, 1);
  }
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

// Reads a key from three arguments: the recipe, the document, and the values given by slot.
static codec_result read_key(lua_State *L, int first, codec_key *key) {
  key->recipe = luaL_checkudata(L, first, recipe_class);
  const json_view *doc = check_view(L, first + 1);
  if (!lua_istable(L, first + 2)) return codec_read(key, doc, NULL, &scratch);
  span given[CODEC_MAX_PARTS + 1];
  for (size_t i = 0; i < key->recipe->count; i++) {
    size_t slot = key->recipe->parts[i].slot;
    given[slot] = item_span(L, first + 2, slot);
  }
  return codec_read(key, doc, given, &scratch);
}

static int push_problem(lua_State *L, codec_result result) {
  lua_pushnil(L);
  lua_pushstring(L, problems[result.problem]);
  lua_pushinteger(L, (lua_Integer)result.part + 1);
  return 3;
}

static bool gives_stored_id(lua_State *L, int first, codec_key *key) {
  span id = codec_stored_id(check_view(L, first + 1), &scratch);
  return id.at && codec_matches(key, id, &scratch);
}

static int recipe_matches(lua_State *L) {
  codec_key key;
  codec_result result = read_key(L, 1, &key);
  if (result.problem) return push_problem(L, result);
  lua_pushboolean(L, gives_stored_id(L, 1, &key));
  return 1;
}

static int recipe_build(lua_State *L) {
  codec_key key;
  codec_key old;
  bool has_old = !lua_isnoneornil(L, 4) && !read_key(L, 4, &old).problem && gives_stored_id(L, 4, &old);
  codec_result result = read_key(L, 1, &key);
  out.size = 0;
  if (!result.problem) result = codec_build(&key, has_old ? &old : NULL, &out, &scratch);
  if (result.problem) return push_problem(L, result);
  push_span(L, buffer_span(&out));
  return 1;
}

static int f_is_marked(lua_State *L) {
  lua_pushboolean(L, codec_is_marked(check_span(L, 1)));
  return 1;
}

static int f_sieve(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  size_t count = lua_rawlen(L, 1);
  sieve *s = new_object(L, sieve_class, sizeof *s + count * sizeof *s->claims);
  for (; s->count < count; s->count++) {
    sieve_claim *claim = &s->claims[s->count];
    luaL_argcheck(L, lua_rawgeti(L, 1, (lua_Integer)s->count + 1) == LUA_TTABLE, 1, "claims are tables");
    claim->field = field_span(L, -1, "field");
    claim->value = field_span(L, -1, "value");
    claim->is_string = field_flag(L, -1, "is_string");
    claim->may_pass = field_flag(L, -1, "may_pass");
    luaL_argcheck(L, claim->value.at || !claim->field.at, 1, "a field needs a value");
    if (lua_getfield(L, -1, "recipe") != LUA_TNIL) claim->recipe = luaL_checkudata(L, -1, recipe_class);
    lua_pop(L, 2);
  }
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

const sieve *check_sieve(lua_State *L, int index) { return luaL_checkudata(L, index, sieve_class); }

static int sieve_claim_of(lua_State *L) {
  const sieve *s = check_sieve(L, 1);
  const sieve_claim *claim = sieve_find(s, check_view(L, 2));
  if (!claim) return 0;
  lua_getiuservalue(L, 1, 1);
  lua_rawgeti(L, -1, claim - s->claims + 1);
  return 1;
}

int open_codec(lua_State *L) {
  static const luaL_Reg recipe_methods[] = {{"matches", recipe_matches}, {"build", recipe_build}, {NULL, NULL}};
  static const luaL_Reg sieve_methods[] = {{"claim", sieve_claim_of}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"recipe", f_recipe}, {"sieve", f_sieve}, {"is_marked", f_is_marked}, {NULL, NULL}};
  new_class(L, recipe_class, recipe_methods);
  new_class(L, sieve_class, sieve_methods);
  luaL_newlib(L, functions);
  return 1;
}

// What the Lua bindings share. lua/types/ documents the functions that they give to Lua.
//
// A caller's mistake raises an ordinary error. Whatever the collector does not own is released before any call that
// can raise, or lives in a module's own working memory.
#ifndef COSMID_BIND_H
#define COSMID_BIND_H

#include <lauxlib.h>
#include <lua.h>

#include "sieve.h"

int open_codec(lua_State *L);
int open_crypto(lua_State *L);
int open_guard(lua_State *L);
int open_http(lua_State *L);
int open_json(lua_State *L);
int open_reader(lua_State *L);
int open_set(lua_State *L);
int open_sqlite(lua_State *L);
int open_system(lua_State *L);

// The allocator of the Lua state, which lets the guard cap a hook's memory.
void *guard_allocate(void *unused, void *block, size_t old_size, size_t size);

// Pushes a view that owns a copy of this one.
void push_view(lua_State *L, const json_view *view);
const json_view *check_view(lua_State *L, int index);
const json_view *test_view(lua_State *L, int index);

const sieve *check_sieve(lua_State *L, int index);

static inline span check_span(lua_State *L, int index) {
  span s;
  s.at = luaL_checklstring(L, index, &s.size);
  return s;
}

static inline void push_span(lua_State *L, span s) { lua_pushlstring(L, s.at, s.size); }

// The string at `table[name]`, or no value. It lasts as long as the table holds it.
static inline span field_span(lua_State *L, int table, const char *name) {
  span s = {0};
  if (lua_getfield(L, table, name) == LUA_TSTRING) s.at = lua_tolstring(L, -1, &s.size);
  lua_pop(L, 1);
  return s;
}

// The same for `table[i]`.
static inline span item_span(lua_State *L, int table, size_t i) {
  span s = {0};
  if (lua_rawgeti(L, table, (lua_Integer)i) == LUA_TSTRING) s.at = lua_tolstring(L, -1, &s.size);
  lua_pop(L, 1);
  return s;
}

static inline bool field_flag(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  bool flag = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return flag;
}

static inline lua_Integer field_integer(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  lua_Integer value = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

static inline FILE *check_file(lua_State *L, int index) {
  const luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef, index, "the file is closed");
  return stream->f;
}

// Registers a metatable that is its own __index.
static inline void new_class(lua_State *L, const char *name, const luaL_Reg *methods) {
  luaL_newmetatable(L, name);
  luaL_setfuncs(L, methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

// Pushes a zeroed object, so that its __gc is safe from the start.
static inline void *new_object(lua_State *L, const char *name, size_t size) {
  void *object = memset(lua_newuserdatauv(L, size, 1), 0, size);
  luaL_setmetatable(L, name);
  return object;
}

#endif

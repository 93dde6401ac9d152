// Boots Lua with the native modules and the embedded sources, and hands over to cosmid.main.
#include <lualib.h>

#include "bind/bind.h"
#include "embedded.h"
#include "platform.h"

int luaopen_cjson(lua_State *L);

static const luaL_Reg native_modules[] = {
    {"cjson", luaopen_cjson},
    {"cosmid.native.codec", open_codec},
    {"cosmid.native.crypto", open_crypto},
    {"cosmid.native.guard", open_guard},
    {"cosmid.native.http", open_http},
    {"cosmid.native.json", open_json},
    {"cosmid.native.reader", open_reader},
    {"cosmid.native.set", open_set},
    {"cosmid.native.sqlite", open_sqlite},
    {"cosmid.native.system", open_system},
    {NULL, NULL},
};

// A Lua file runs as its module. Any other file is a module whose value is its text.
static int load_embedded(lua_State *L) {
  const embedded_file *file = lua_touserdata(L, lua_upvalueindex(1));
  if (!file->is_lua) {
    lua_pushlstring(L, (const char *)file->text, file->size);
    return 1;
  }
  const char *chunk_name = lua_pushfstring(L, "=%s", file->path);
  if (luaL_loadbufferx(L, (const char *)file->text, file->size, chunk_name, NULL) != LUA_OK) return lua_error(L);
  lua_pushstring(L, file->module);
  lua_call(L, 1, 1);
  return 1;
}

static void preload(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  luaL_setfuncs(L, native_modules, 0);
  for (const embedded_file *file = embedded_files; file->module; file++) {
    lua_pushlightuserdata(L, (void *)file);
    lua_pushcclosure(L, load_embedded, 1);
    lua_setfield(L, -2, file->module);
  }
}

static int boot(lua_State *L) {
  char **argv = lua_touserdata(L, 1);
  luaL_openlibs(L);
  preload(L);
  lua_getglobal(L, "require");
  lua_pushliteral(L, "cosmid.main");
  lua_call(L, 1, 1);
  lua_newtable(L);
  for (int i = 0; argv[i]; i++) {
    lua_pushstring(L, argv[i]);
    lua_rawseti(L, -2, i);
  }
  lua_call(L, 1, 1);
  return 1;
}

int main(int argc, char **argv) {
  (void)argc;
  platform_init();
  lua_State *L = lua_newstate(guard_allocate, NULL);
  if (!L) platform_die("cosmid: out of memory\n");
  lua_pushcfunction(L, boot);
  lua_pushlightuserdata(L, argv);
  int code = 1;
  if (lua_pcall(L, 1, 1, 0) == LUA_OK) code = (int)lua_tointeger(L, -1);
  else (void)fprintf(stderr, "cosmid: %s\n", lua_tostring(L, -1));
  lua_close(L);
  return code;
}

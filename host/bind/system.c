// cosmid.native.system: the clock, files and the terminal. Failures return nil and a message, as in `io`.
#include <editline/readline.h>
#include <locale.h>
#include <stdlib.h>

#include "bind.h"
#include "platform.h"

// Pushes text from malloc, or fails as `io` does. It is freed at the next call, since pushing can raise.
static int push_allocated(lua_State *L, char *text, const char *subject) {
  static char *last;
  int results = text ? 1 : luaL_fileresult(L, false, subject);
  free(last);
  last = text;
  if (text) lua_pushstring(L, text);
  return results;
}

static int f_now(lua_State *L) {
  lua_pushnumber(L, platform_now());
  return 1;
}

static int f_is_terminal(lua_State *L) {
  lua_pushboolean(L, platform_is_terminal(check_file(L, 1)));
  return 1;
}

static int f_stat(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  platform_file_info info;
  if (!platform_stat(path, &info)) return luaL_fileresult(L, false, path);
  lua_createtable(L, 0, 5);
  lua_pushinteger(L, (lua_Integer)info.size);
  lua_setfield(L, -2, "size");
  lua_pushboolean(L, info.is_regular);
  lua_setfield(L, -2, "is_regular");
  lua_pushboolean(L, info.is_folder);
  lua_setfield(L, -2, "is_folder");
  lua_pushboolean(L, info.is_private);
  lua_setfield(L, -2, "is_private");
  lua_pushfstring(L, "%I:%I", (lua_Integer)info.device, (lua_Integer)info.inode);
  lua_setfield(L, -2, "identity");
  return 1;
}

static int f_real_path(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  return push_allocated(L, platform_real_path(path), path);
}

static int f_create_private(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  return luaL_fileresult(L, platform_create_private(path), path);
}

static int f_list(lua_State *L) {
  static buffer names;
  const char *folder = luaL_checkstring(L, 1);
  names.size = 0;
  if (!platform_list(folder, &names)) return luaL_fileresult(L, false, folder);
  lua_newtable(L);
  lua_Integer count = 0;
  for (size_t at = 0; at < names.size; at += strlen(names.at + at) + 1) {
    lua_pushstring(L, names.at + at);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

static int f_copy_permissions(lua_State *L) {
  const char *from = luaL_checkstring(L, 1);
  return luaL_fileresult(L, platform_copy_permissions(from, luaL_checkstring(L, 2)), from);
}

static int f_lock(lua_State *L) { return luaL_fileresult(L, platform_lock(check_file(L, 1)), NULL); }

static int f_sync(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  return luaL_fileresult(L, platform_sync(path), path);
}

static int f_catch_interrupt(lua_State *L) {
  (void)L;
  platform_catch_interrupt();
  return 0;
}

static int f_was_interrupted(lua_State *L) {
  lua_pushboolean(L, platform_was_interrupted());
  return 1;
}

// libedit drops the characters that its locale lacks, and Lua must run in the C locale.
static void enter_editor(void) {
  (void)setlocale(LC_CTYPE, "C.UTF-8");
  rl_inhibit_completion = 1; // or a pasted tab completes a file name
}

static int f_read_line(lua_State *L) {
  const char *prompt = luaL_checkstring(L, 1);
  enter_editor();
  char *line = readline(prompt);
  (void)setlocale(LC_CTYPE, "C");
  return push_allocated(L, line, NULL);
}

static int f_add_history(lua_State *L) {
  const char *line = luaL_checkstring(L, 1);
  enter_editor();
  add_history(line);
  (void)setlocale(LC_CTYPE, "C");
  return 0;
}

int open_system(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"now", f_now},
      {"is_terminal", f_is_terminal},
      {"stat", f_stat},
      {"real_path", f_real_path},
      {"create_private", f_create_private},
      {"list", f_list},
      {"copy_permissions", f_copy_permissions},
      {"lock", f_lock},
      {"sync", f_sync},
      {"catch_interrupt", f_catch_interrupt},
      {"was_interrupted", f_was_interrupted},
      {"read_line", f_read_line},
      {"add_history", f_add_history},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  lua_pushliteral(L, COSMID_VERSION);
  lua_setfield(L, -2, "version");
  return 1;
}

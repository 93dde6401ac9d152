// cosmid.native.guard: calls a rule's code with a cap on its time and memory.
//
// Counting instructions would slow every hook, so a timer looks in once a second instead.
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "bind.h"
#include "platform.h"

enum { MAX_MEMORY = 256 << 20, STOP_SECONDS = 3, KILL_SECONDS = 6 };

static size_t used;
static size_t ceiling = SIZE_MAX;

static _Atomic(lua_State *) guarded;
static volatile sig_atomic_t seconds;
static const char *volatile last_words;

void *guard_allocate(void *unused, void *block, size_t old_size, size_t size) {
  (void)unused;
  if (!block) old_size = 0; // Lua passes the object's type instead
  if (size == 0) {
    free(block);
    used -= old_size;
    return NULL;
  }
  if (size > old_size && used + (size - old_size) > ceiling) return NULL;
  void *moved = block ? realloc(block, size) : malloc(size);
  if (moved) used += size - old_size;
  return moved;
}

// It fires at every instruction until the guarded call ends, so the rule's own pcall cannot outlast it.
static void stop(lua_State *L, lua_Debug *unused) {
  (void)unused;
  lua_pushfstring(L, "stopped after running for %d seconds", STOP_SECONDS);
  lua_error(L);
}

static void tick(int unused) {
  (void)unused;
  lua_State *L = atomic_load_explicit(&guarded, memory_order_relaxed);
  if (!L) return;
  seconds++;
  if (seconds == STOP_SECONDS) lua_sethook(L, stop, LUA_MASKCOUNT, 1); // made for signal handlers
  if (seconds == KILL_SECONDS) platform_die(last_words); // stuck inside one C call, such as a pattern match
}

// Starts the message with the line of the rule that was running, unless it already names that file.
// Rule files are chunks named "@path"; the embedded sources are "=path".
static int locate(lua_State *L) {
  const char *message = luaL_tolstring(L, 1, NULL);
  lua_Debug frame;
  for (int level = 0; lua_getstack(L, level, &frame) && lua_getinfo(L, "Sl", &frame); level++) {
    if (frame.source[0] != '@' || frame.currentline < 0) continue;
    if (!strstr(message, frame.short_src)) lua_pushfstring(L, "%s:%d: %s", frame.short_src, frame.currentline, message);
    break;
  }
  return 1;
}

static int f_call(lua_State *L) {
  const char *words = luaL_checkstring(L, 1);
  luaL_checkany(L, 2);
  lua_pushcfunction(L, locate);
  lua_insert(L, 2);
  bool is_outermost = !atomic_load_explicit(&guarded, memory_order_relaxed);
  if (is_outermost) {
    last_words = words;
    seconds = 0;
    ceiling = used + MAX_MEMORY;
    atomic_store_explicit(&guarded, L, memory_order_relaxed);
  }
  int status = lua_pcall(L, lua_gettop(L) - 3, 1, 2);
  if (is_outermost) {
    atomic_store_explicit(&guarded, NULL, memory_order_relaxed);
    ceiling = SIZE_MAX;
    if (seconds >= STOP_SECONDS) lua_sethook(L, NULL, 0, 0);
  }
  lua_pushboolean(L, status == LUA_OK);
  if (status == LUA_ERRMEM) lua_pushfstring(L, "stopped at %d MB of memory", MAX_MEMORY >> 20);
  else lua_pushvalue(L, -2);
  return 2;
}

int open_guard(lua_State *L) {
  static const luaL_Reg functions[] = {{"call", f_call}, {NULL, NULL}};
  platform_start_ticks(tick);
  luaL_newlib(L, functions);
  return 1;
}

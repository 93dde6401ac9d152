// cosmid.native.set: a bounded set of hashed pairs of strings. It can prove that pairs differ, and nothing more.
#include <stdlib.h>

#include "bind.h"

static const char set_class[] = "cosmid.set";

enum { FIRST_SLOTS = 1 << 10, MAX_SLOTS = 1 << 19, GROWTH = 8 }; // 4 MB at most

typedef struct {
  uint64_t *slots; // 0 is a free slot
  size_t size, count;
} set;

// FNV-1a, with the high bits folded into the low ones that pick a slot.
static uint64_t hash_bytes(uint64_t hash, span bytes) {
  for (size_t i = 0; i < bytes.size; i++) hash = (hash ^ (unsigned char)bytes.at[i]) * 0x100000001b3U;
  return hash ^ hash >> 32;
}

static bool insert(set *s, uint64_t hash) {
  size_t i = hash & (s->size - 1);
  while (s->slots[i] && s->slots[i] != hash) i = (i + 1) & (s->size - 1);
  if (s->slots[i]) return false;
  s->slots[i] = hash;
  s->count++;
  return true;
}

static bool make_room(set *s) {
  if (s->count < s->size / 2) return true;
  if (s->size == MAX_SLOTS) return false;
  set larger = {.size = s->size ? s->size * GROWTH : FIRST_SLOTS};
  larger.slots = allocate(larger.size, sizeof *larger.slots);
  for (size_t i = 0; i < s->size; i++) {
    if (s->slots[i]) insert(&larger, s->slots[i]);
  }
  free(s->slots);
  *s = larger;
  return true;
}

static int set_add(lua_State *L) {
  set *s = luaL_checkudata(L, 1, set_class);
  uint64_t hash = hash_bytes(hash_bytes(0xcbf29ce484222325U, check_span(L, 2)), check_span(L, 3));
  lua_pushboolean(L, make_room(s) && insert(s, hash | UINT64_C(1) << 63));
  return 1;
}

static int set_clear(lua_State *L) {
  set *s = luaL_checkudata(L, 1, set_class);
  free(s->slots);
  *s = (set){0};
  return 0;
}

static int f_new(lua_State *L) {
  new_object(L, set_class, sizeof(set));
  return 1;
}

int open_set(lua_State *L) {
  static const luaL_Reg methods[] = {{"add", set_add}, {"clear", set_clear}, {"__gc", set_clear}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"new", f_new}, {NULL, NULL}};
  new_class(L, set_class, methods);
  luaL_newlib(L, functions);
  return 1;
}

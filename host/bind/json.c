// cosmid.native.json: immutable views of JSON objects and arrays.
#include <errno.h>
#include <stdlib.h>

#include "bind.h"

static const char view_class[] = "cosmid.document";

// Working memory. Only the main thread runs Lua.
static json_index members;
static buffer scratch;

// Views are checked on every member access, so their metatable is known by address and not looked up by name.
static const void *view_metatable;

void push_view(lua_State *L, const json_view *view) {
  size_t index_size = view->count * sizeof *view->members;
  json_view *copy = lua_newuserdatauv(L, sizeof *view + index_size + view->text.size + 1, 0);
  char *text = (char *)(copy + 1) + index_size;
  if (index_size) memcpy(copy + 1, view->members, index_size);
  memcpy(text, view->text.at, view->text.size);
  text[view->text.size] = '\0';
  *copy = (json_view){{text, view->text.size}, (const json_member *)(copy + 1), view->count, view->flags};
  lua_rawgetp(L, LUA_REGISTRYINDEX, view_class);
  lua_setmetatable(L, -2);
}

const json_view *test_view(lua_State *L, int index) {
  const json_view *view = lua_touserdata(L, index);
  if (!view || !lua_getmetatable(L, index)) return NULL;
  bool is_view = lua_topointer(L, -1) == view_metatable;
  lua_pop(L, 1);
  return is_view ? view : NULL;
}

const json_view *check_view(lua_State *L, int index) {
  const json_view *view = test_view(L, index);
  luaL_argexpected(L, view, index, "document");
  return view;
}

// Pushes the number, and its text too unless it is an integer that Lua holds exactly.
static int push_number(lua_State *L, span text) {
  char *end = NULL;
  errno = 0;
  long long integer = strtoll(text.at, &end, 10);
  if (errno == 0 && end == text.at + text.size) {
    lua_pushinteger(L, integer);
    return 1;
  }
  lua_pushnumber(L, strtod(text.at, NULL));
  push_span(L, text);
  return 2;
}

static int push_value(lua_State *L, span text) {
  if (!text.at) {
    lua_pushnil(L);
  } else if (*text.at == '"') {
    push_span(L, json_unquote(text, &scratch));
  } else if (*text.at == '{' || *text.at == '[') {
    json_view view = json_open(text, &members);
    push_view(L, &view);
  } else if (*text.at == 'n') {
    lua_pushlightuserdata(L, NULL); // the same value as cjson.null
  } else if (*text.at == 't' || *text.at == 'f') {
    lua_pushboolean(L, *text.at == 't');
  } else {
    return push_number(L, text);
  }
  return 1;
}

static int f_parse(lua_State *L) {
  span text = check_span(L, 1);
  luaL_argcheck(L, text.size < UINT32_MAX, 1, "too long");
  const char *start = json_skip_space(text.at);
  members.count = 0;
  json_result result = json_scan(start, text.at + text.size, &members);
  if (!result.error && json_skip_space(result.stop) != text.at + text.size) result.error = "text follows the value";
  if (result.error) {
    lua_pushnil(L);
    lua_pushfstring(L, "%s, at byte %I", result.error, (lua_Integer)(result.stop - text.at) + 1);
    return 2;
  }
  json_view view = {span_between(start, result.stop), members.items, members.count, result.flags};
  if (*start != '{' && *start != '[') return push_value(L, view.text);
  push_view(L, &view);
  return 1;
}

// The member that argument 2 picks, by name or by position from 1.
static span check_member(lua_State *L) {
  const json_view *view = check_view(L, 1);
  if (lua_type(L, 2) == LUA_TSTRING) return json_find(view, check_span(L, 2));
  lua_Unsigned i = (lua_Unsigned)lua_tointeger(L, 2) - 1;
  return i < view->count ? json_value(view, i) : (span){0};
}

static int f_get(lua_State *L) { return push_value(L, check_member(L)); }

static int f_raw(lua_State *L) {
  span text = check_member(L);
  if (text.at) push_span(L, text);
  else lua_pushnil(L);
  return 1;
}

static int f_name(lua_State *L) {
  const json_view *view = check_view(L, 1);
  lua_Unsigned i = (lua_Unsigned)luaL_checkinteger(L, 2) - 1;
  luaL_argcheck(L, i < view->count && *view->text.at == '{', 2, "no such member");
  return push_value(L, json_name(view, i));
}

static int f_count(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_view(L, 1)->count);
  return 1;
}

static int f_kind(lua_State *L) {
  const json_view *view = test_view(L, 1);
  if (view) lua_pushstring(L, *view->text.at == '{' ? "object" : "array");
  else lua_pushnil(L);
  return 1;
}

static int f_text(lua_State *L) {
  push_span(L, check_view(L, 1)->text);
  return 1;
}

static int f_size(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_view(L, 1)->text.size);
  return 1;
}

static int f_has_wide_number(lua_State *L) {
  lua_pushboolean(L, (check_view(L, 1)->flags & JSON_WIDE_NUMBER) != 0);
  return 1;
}

static int f_quote(lua_State *L) {
  span text = check_span(L, 1);
  scratch.size = 0;
  json_quote(text, &scratch);
  push_span(L, buffer_span(&scratch));
  return 1;
}

static int push_spliced(lua_State *L, json_edit *edits, size_t count) {
  const json_view *view = check_view(L, 1);
  luaL_argcheck(L, *view->text.at == '{', 1, "not an object");
  scratch.size = 0;
  json_splice(view, edits, count, &scratch);
  push_span(L, buffer_span(&scratch));
  return 1;
}

static int f_splice(lua_State *L) {
  static json_edit *edits;
  static size_t capacity;
  luaL_checktype(L, 2, LUA_TTABLE);
  size_t count = lua_rawlen(L, 2) / 2;
  edits = grow(edits, &capacity, count + 1, sizeof *edits);
  for (size_t i = 0; i < count; i++) {
    edits[i] = (json_edit){.name = item_span(L, 2, 2 * i + 1), .text = item_span(L, 2, 2 * i + 2)};
    luaL_argcheck(L, edits[i].name.at, 2, "names are strings");
  }
  return push_spliced(L, edits, count);
}

static int f_rename(lua_State *L) {
  lua_pushcfunction(L, f_quote);
  lua_pushvalue(L, 3);
  lua_call(L, 1, 1);
  return push_spliced(L, &(json_edit){.name = check_span(L, 2), .text = check_span(L, -1), .rename = true}, 1);
}

int open_json(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"parse", f_parse}, {"get", f_get},       {"raw", f_raw},       {"name", f_name},
      {"count", f_count}, {"kind", f_kind},     {"text", f_text},     {"size", f_size},
      {"quote", f_quote}, {"splice", f_splice}, {"rename", f_rename}, {"has_wide_number", f_has_wide_number},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  lua_pushlightuserdata(L, NULL);
  lua_setfield(L, -2, "null");
  luaL_newmetatable(L, view_class); // cosmid.document fills it in
  view_metatable = lua_topointer(L, -1);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, view_class);
  lua_setfield(L, -2, "metatable");
  return 1;
}

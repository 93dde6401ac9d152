// cosmid.native.sqlite: a connection that prepares each SQL text once. No cursor outlives a call.
#include <sqlite3.h>

#include "bind.h"

static const char database_class[] = "cosmid.sqlite";

enum { BUSY_TIMEOUT_MS = 10000 };

static sqlite3 *check_database(lua_State *L) {
  sqlite3 *db = *(sqlite3 **)luaL_checkudata(L, 1, database_class);
  luaL_argcheck(L, db, 1, "the database is closed");
  return db;
}

// Passes SQLite's message to the function given at open, which raises.
static int fail(lua_State *L, sqlite3 *db) {
  lua_getiuservalue(L, 1, 1);
  lua_getfield(L, -1, "on_error");
  lua_pushstring(L, sqlite3_errmsg(db));
  lua_call(L, 1, 0);
  return luaL_error(L, "on_error returned");
}

static int f_open(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  luaL_checktype(L, 2, LUA_TFUNCTION);
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); // saves a lock on each allocation; too late after the first call
  sqlite3 **db = new_object(L, database_class, sizeof(sqlite3 *));
  lua_newtable(L); // also holds the statements, by their SQL
  lua_pushvalue(L, 2);
  lua_setfield(L, -2, "on_error");
  lua_setiuservalue(L, -2, 1);
  lua_insert(L, 1);
  if (sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) return fail(L, *db);
  sqlite3_busy_timeout(*db, BUSY_TIMEOUT_MS);
  lua_settop(L, 1);
  return 1;
}

static int database_close(lua_State *L) {
  sqlite3 **db = luaL_checkudata(L, 1, database_class);
  if (!*db) return 0;
  for (sqlite3_stmt *statement = NULL; (statement = sqlite3_next_stmt(*db, NULL));) sqlite3_finalize(statement);
  sqlite3_close(*db);
  *db = NULL;
  return 0;
}

static int database_script(lua_State *L) {
  sqlite3 *db = check_database(L);
  return sqlite3_exec(db, luaL_checkstring(L, 2), NULL, NULL, NULL) == SQLITE_OK ? 0 : fail(L, db);
}

static int bind_argument(lua_State *L, sqlite3_stmt *statement, int n, int index) {
  switch (lua_type(L, index)) {
  case LUA_TNONE:
  case LUA_TNIL: return sqlite3_bind_null(statement, n);
  case LUA_TBOOLEAN: return sqlite3_bind_int(statement, n, lua_toboolean(L, index));
  case LUA_TNUMBER:
    return lua_isinteger(L, index) ? sqlite3_bind_int64(statement, n, lua_tointeger(L, index))
                                   : sqlite3_bind_double(statement, n, lua_tonumber(L, index));
  default: break;
  }
  const json_view *view = test_view(L, index);
  span text = view ? view->text : check_span(L, index);
  return sqlite3_bind_text64(statement, n, text.at, text.size, SQLITE_STATIC, SQLITE_UTF8);
}

// The statement for argument 2, with every parameter bound afresh to the arguments after it.
static sqlite3_stmt *prepare(lua_State *L, sqlite3 *db) {
  const char *sql = luaL_checkstring(L, 2);
  int top = lua_gettop(L);
  lua_getiuservalue(L, 1, 1);
  lua_pushvalue(L, 2);
  lua_rawget(L, -2);
  sqlite3_stmt *statement = lua_touserdata(L, -1);
  if (!statement) {
    if (sqlite3_prepare_v3(db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) != SQLITE_OK) fail(L, db);
    lua_pushvalue(L, 2);
    lua_pushlightuserdata(L, statement);
    lua_rawset(L, top + 1);
  }
  lua_settop(L, top);
  sqlite3_reset(statement);
  int count = sqlite3_bind_parameter_count(statement);
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  for (int n = 1; n <= count; n++) {
    if (bind_argument(L, statement, n, n + 2) != SQLITE_OK) fail(L, db);
  }
  return statement;
}

static void push_row(lua_State *L, sqlite3_stmt *statement) {
  int count = sqlite3_column_count(statement);
  lua_createtable(L, 0, count);
  for (int i = 0; i < count; i++) {
    int type = sqlite3_column_type(statement, i);
    if (type == SQLITE_NULL) continue;
    if (type == SQLITE_INTEGER) {
      lua_pushinteger(L, sqlite3_column_int64(statement, i));
    } else if (type == SQLITE_FLOAT) {
      lua_pushnumber(L, sqlite3_column_double(statement, i));
    } else {
      const char *bytes = sqlite3_column_blob(statement, i);
      lua_pushlstring(L, bytes, (size_t)sqlite3_column_bytes(statement, i));
    }
    lua_setfield(L, -2, sqlite3_column_name(statement, i));
  }
}

static int database_run(lua_State *L) {
  sqlite3 *db = check_database(L);
  sqlite3_stmt *statement = prepare(L, db);
  sqlite3_step(statement);
  if (sqlite3_reset(statement) != SQLITE_OK) return fail(L, db);
  lua_pushinteger(L, sqlite3_changes(db));
  lua_pushinteger(L, sqlite3_last_insert_rowid(db));
  return 2;
}

static int database_one(lua_State *L) {
  sqlite3 *db = check_database(L);
  sqlite3_stmt *statement = prepare(L, db);
  if (sqlite3_step(statement) == SQLITE_ROW) push_row(L, statement);
  else lua_pushnil(L);
  return sqlite3_reset(statement) == SQLITE_OK ? 1 : fail(L, db);
}

static int database_all(lua_State *L) {
  sqlite3 *db = check_database(L);
  sqlite3_stmt *statement = prepare(L, db);
  lua_newtable(L);
  for (lua_Integer n = 1; sqlite3_step(statement) == SQLITE_ROW; n++) {
    push_row(L, statement);
    lua_rawseti(L, -2, n);
  }
  return sqlite3_reset(statement) == SQLITE_OK ? 1 : fail(L, db);
}

static int database_in_transaction(lua_State *L) {
  lua_pushboolean(L, !sqlite3_get_autocommit(check_database(L)));
  return 1;
}

int open_sqlite(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"script", database_script}, {"run", database_run},
      {"one", database_one},       {"all", database_all},
      {"close", database_close},   {"in_transaction", database_in_transaction},
      {"__gc", database_close},    {NULL, NULL},
  };
  static const luaL_Reg functions[] = {{"open", f_open}, {NULL, NULL}};
  new_class(L, database_class, methods);
  luaL_newlib(L, functions);
  return 1;
}

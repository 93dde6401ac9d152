// cosmid.native.http: starts requests and collects replies. cosmid.http turns that into blocking calls.
#include "../http.h"

#include <curl/curl.h>

#include "bind.h"

static const char client_class[] = "cosmid.http";

static http_client *check_client(lua_State *L) { return *(http_client **)luaL_checkudata(L, 1, client_class); }

static int f_open(lua_State *L) {
  http_client **client = new_object(L, client_class, sizeof(http_client *));
  *client = http_open();
  return 1;
}

static int client_close(lua_State *L) {
  http_client *client = check_client(L);
  if (client) http_close(client);
  return 0;
}

static int client_start(lua_State *L) {
  luaL_checktype(L, 3, LUA_TTABLE);
  http_request request = {.tag = luaL_checkinteger(L, 2),
                          .method = field_span(L, 3, "method").at,
                          .url = field_span(L, 3, "url").at,
                          .body = field_span(L, 3, "body"),
                          .ca_file = field_span(L, 3, "ca_file").at,
                          .bypass_proxy = field_flag(L, 3, "bypass_proxy"),
                          .timeout_ms = (long)field_integer(L, 3, "timeout_ms")};
  luaL_argcheck(L, lua_getfield(L, 3, "headers") == LUA_TTABLE, 3, "needs headers");
  size_t count = lua_rawlen(L, -1);
  luaL_argcheck(L, count <= HTTP_MAX_HEADERS, 3, "too many headers");
  for (size_t i = 0; i < count; i++) {
    span header = item_span(L, -1, i + 1);
    luaL_argcheck(L, header.at && strcspn(header.at, "\r\n") == header.size, 3, "a header is one line of text");
    request.headers[i] = header.at;
  }
  http_start(check_client(L), &request);
  return 0;
}

static int client_wait(lua_State *L) {
  http_wait(check_client(L), (int)luaL_checkinteger(L, 2));
  return 0;
}

static int client_take(lua_State *L) {
  http_reply reply;
  if (!http_take(check_client(L), &reply)) return 0;
  lua_pushinteger(L, reply.tag);
  lua_createtable(L, 0, 4);
  lua_pushinteger(L, reply.error ? 0 : reply.status);
  lua_setfield(L, -2, "status");
  push_span(L, reply.error ? SPAN("") : reply.headers);
  lua_setfield(L, -2, "headers");
  if (reply.error) lua_pushstring(L, reply.error);
  else push_span(L, reply.body);
  lua_setfield(L, -2, "body");
  if (reply.is_untrusted) {
    lua_pushboolean(L, true);
    lua_setfield(L, -2, "is_untrusted");
  }
  return 2;
}

static int f_header(lua_State *L) {
  const char *headers = luaL_checkstring(L, 1);
  span name = check_span(L, 2);
  for (const char *at = headers; (at = strstr(at, name.at)); at++) {
    if (at == headers || at[-1] != '\n' || at[name.size] != ':') continue;
    at += name.size + 1;
    at += strspn(at, " \t");
    lua_pushlstring(L, at, strcspn(at, "\r\n"));
    return 1;
  }
  lua_pushnil(L);
  return 1;
}

static int push_curl_text(lua_State *L, char *text) {
  static buffer copy; // pushing can raise, and nothing would free `text`
  copy.size = 0;
  if (text) buffer_add(&copy, (span){text, strlen(text)});
  curl_free(text);
  push_span(L, buffer_span(&copy));
  return 1;
}

static int f_escape(lua_State *L) {
  span text = check_span(L, 1);
  return push_curl_text(L, curl_easy_escape(NULL, text.at, (int)text.size));
}

// The parser that will route the request is the one that says which host a URL names.
static int f_url_part(lua_State *L) {
  static const char *const names[] = {"scheme", "host", "port", NULL};
  static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
  const char *text = luaL_checkstring(L, 1);
  CURLUPart part = parts[luaL_checkoption(L, 2, NULL, names)];
  CURLU *url = curl_url();
  char *value = NULL;
  if (curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK) curl_url_get(url, part, &value, CURLU_NO_DEFAULT_PORT);
  curl_url_cleanup(url);
  return push_curl_text(L, value);
}

static int f_parse_date(lua_State *L) {
  time_t time = curl_getdate(luaL_checkstring(L, 1), NULL);
  if (time < 0) lua_pushnil(L);
  else lua_pushinteger(L, time);
  return 1;
}

int open_http(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"start", client_start}, {"wait", client_wait}, {"take", client_take}, {"__gc", client_close}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"open", f_open},         {"header", f_header},         {"escape", f_escape},
                                       {"url_part", f_url_part}, {"parse_date", f_parse_date}, {NULL, NULL}};
  new_class(L, client_class, methods);
  luaL_newlib(L, functions);
  return 1;
}

// cosmid.native.crypto: what signing and fingerprints need, from OpenSSL.
#include <limits.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "bind.h"

static span check_short_span(lua_State *L, int index) {
  span s = check_span(L, index);
  luaL_argcheck(L, s.size < INT_MAX / 2, index, "too long");
  return s;
}

static int f_hmac_sha256(lua_State *L) {
  span key = check_short_span(L, 1);
  span text = check_span(L, 2);
  unsigned char mac[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  if (!HMAC(EVP_sha256(), key.at, (int)key.size, (const unsigned char *)text.at, text.size, mac, &size)) {
    return luaL_error(L, "OpenSSL has no HMAC-SHA256");
  }
  lua_pushlstring(L, (const char *)mac, size);
  return 1;
}

static int f_to_base64(lua_State *L) {
  span bytes = check_short_span(L, 1);
  luaL_Buffer out;
  unsigned char *to = (unsigned char *)luaL_buffinitsize(L, &out, bytes.size / 3 * 4 + 5);
  luaL_pushresultsize(&out, (size_t)EVP_EncodeBlock(to, (const unsigned char *)bytes.at, (int)bytes.size));
  return 1;
}

static int f_from_base64(lua_State *L) {
  span text = check_short_span(L, 1);
  luaL_Buffer out;
  unsigned char *to = (unsigned char *)luaL_buffinitsize(L, &out, text.size + 3);
  int size = EVP_DecodeBlock(to, (const unsigned char *)text.at, (int)text.size);
  if (size < 3) return 0;
  size -= (text.at[text.size - 1] == '=') + (text.at[text.size - 2] == '='); // OpenSSL counts the padding
  luaL_pushresultsize(&out, (size_t)size);
  return 1;
}

static int f_random(lua_State *L) {
  unsigned char bytes[16];
  if (RAND_bytes(bytes, sizeof bytes) != 1) return luaL_error(L, "OpenSSL has no random bytes");
  lua_pushlstring(L, (const char *)bytes, sizeof bytes);
  return 1;
}

int open_crypto(lua_State *L) {
  static const luaL_Reg functions[] = {{"hmac_sha256", f_hmac_sha256},
                                       {"to_base64", f_to_base64},
                                       {"from_base64", f_from_base64},
                                       {"random", f_random},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}

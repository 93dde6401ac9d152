// The files that the build puts inside the executable (see cmake/embed.lua).
#ifndef COSMID_EMBEDDED_H
#define COSMID_EMBEDDED_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  const char *module; // its name for `require`; NULL ends the list
  const char *path;
  bool is_lua;
  const unsigned char *text;
  size_t size;
} embedded_file;

extern const embedded_file embedded_files[];

#endif

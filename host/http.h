// Concurrent HTTP requests on one curl multi handle.
#ifndef COSMID_HTTP_H
#define COSMID_HTTP_H

#include <stdint.h>

#include "buffer.h"

enum { HTTP_MAX_HEADERS = 32, HTTP_MAX_REPLY = 64 << 20 }; // the service's pages end at 4 MB

typedef struct {
  int64_t tag; // comes back with the reply
  const char *method, *url;
  const char *headers[HTTP_MAX_HEADERS + 1]; // "name: value", ended by NULL
  span body;                                 // it and the headers are borrowed until the reply is taken
  const char *ca_file;                       // NULL for the system's certificates
  bool bypass_proxy;
  long timeout_ms;
} http_request;

typedef struct {
  int64_t tag;
  long status;
  span headers; // lines of "\nname: value\r", with the names in lower case
  span body;
  const char *error; // set if no whole reply came
  bool is_untrusted; // then: the server's certificate was not accepted
} http_reply;

typedef struct http_client http_client;

http_client *http_open(void);
void http_close(http_client *client);

void http_start(http_client *client, const http_request *request);

// Moves the requests along, waiting at most that long for one to end.
void http_wait(http_client *client, int timeout_ms);

// Takes one finished request, if there is one. The reply lasts until the next call on the client.
bool http_take(http_client *client, http_reply *reply);

#endif

#include "http.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>

#include "platform.h"

enum { CONNECT_TIMEOUT_MS = 10000, MAX_IDLE_CONNECTIONS = 512, KEPT_BODY = 64 << 10 };

// Transfers are reused, as a curl handle costs more to make than a request does.
typedef struct transfer {
  CURL *curl;
  int64_t tag;
  int sends;
  struct curl_slist request_headers[HTTP_MAX_HEADERS + 1]; // curl only reads them, so they borrow their text
  buffer headers, body;
  char error[CURL_ERROR_SIZE];
  struct transfer *next, *next_idle;
} transfer;

struct http_client {
  CURLM *multi;
  transfer *all, *idle;
  platform_sockets sockets;
};

static size_t collect(buffer *into, const char *bytes, size_t size) {
  if (into->size + size > HTTP_MAX_REPLY) return 0;
  buffer_add(into, (span){bytes, size});
  return size;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context) {
  return collect(&((transfer *)context)->body, bytes, one * size);
}

static size_t on_header(char *bytes, size_t one, size_t size, void *context) {
  buffer *headers = &((transfer *)context)->headers;
  size_t from = headers->size;
  size_t taken = collect(headers, bytes, one * size);
  for (size_t i = from; i < headers->size && headers->at[i] != ':'; i++) {
    headers->at[i] = (char)tolower((unsigned char)headers->at[i]);
  }
  return taken;
}

// When a reused connection dies, curl would send the request again and show only the second reply. A write that had
// committed would then look refused, so the caller gets the broken connection instead.
// NOLINTNEXTLINE(readability-non-const-parameter): curl's signature
static int before_send(void *context, char *remote_ip, char *local_ip, int remote_port, int local_port) {
  (void)remote_ip, (void)local_ip, (void)remote_port, (void)local_port;
  return ++((transfer *)context)->sends == 1 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

static transfer *new_transfer(http_client *client) {
  transfer *t = allocate(1, sizeof *t);
  t->curl = curl_easy_init();
  t->next = client->all;
  client->all = t;
  curl_easy_setopt(t->curl, CURLOPT_PRIVATE, t);
  curl_easy_setopt(t->curl, CURLOPT_ERRORBUFFER, t->error);
  curl_easy_setopt(t->curl, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(t->curl, CURLOPT_WRITEDATA, t);
  curl_easy_setopt(t->curl, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(t->curl, CURLOPT_HEADERDATA, t);
  curl_easy_setopt(t->curl, CURLOPT_PREREQFUNCTION, before_send);
  curl_easy_setopt(t->curl, CURLOPT_PREREQDATA, t);
  curl_easy_setopt(t->curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(t->curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(t->curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(t->curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
  return t;
}

// Events pass between curl and the platform as they are.
_Static_assert(CURL_POLL_IN == PLATFORM_READ, "read");
_Static_assert(CURL_POLL_OUT == PLATFORM_WRITE, "write");
_Static_assert(CURL_CSELECT_IN == PLATFORM_READ, "readable");
_Static_assert(CURL_CSELECT_OUT == PLATFORM_WRITE, "writable");

static int on_socket(CURL *curl, curl_socket_t socket, int events, void *context, void *unused) {
  (void)curl;
  (void)unused;
  platform_watch(&((http_client *)context)->sockets, socket, events == CURL_POLL_REMOVE ? 0 : events);
  return 0;
}

http_client *http_open(void) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  http_client *client = allocate(1, sizeof *client);
  client->multi = curl_multi_init();
  curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)MAX_IDLE_CONNECTIONS);
  curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
  return client;
}

void http_close(http_client *client) {
  while (client->all) {
    transfer *t = client->all;
    client->all = t->next;
    curl_multi_remove_handle(client->multi, t->curl);
    curl_easy_cleanup(t->curl);
    buffer_free(&t->headers);
    buffer_free(&t->body);
    free(t);
  }
  curl_multi_cleanup(client->multi);
  free(client->sockets.items);
  free(client);
  curl_global_cleanup();
}

static void set_trust(CURL *curl, const char *ca_file) {
  static const char *system_file;
  if (!system_file) system_file = curl_version_info(CURLVERSION_NOW)->cainfo;
  curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file ? ca_file : system_file);
}

void http_start(http_client *client, const http_request *request) {
  transfer *t = client->idle ? client->idle : new_transfer(client);
  client->idle = t->next_idle;
  t->tag = request->tag;
  t->sends = 0;
  t->headers.size = t->body.size = 0;
  t->error[0] = '\0';
  struct curl_slist *last = t->request_headers;
  for (const char *const *header = request->headers; *header; header++, last++) {
    *last = (struct curl_slist){(char *)*header, last + 1};
  }
  *last = (struct curl_slist){"Expect:", NULL}; // or curl pauses before a large body
  curl_easy_setopt(t->curl, CURLOPT_URL, request->url);
  curl_easy_setopt(t->curl, CURLOPT_HTTPHEADER, t->request_headers);
  curl_easy_setopt(t->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
  curl_easy_setopt(t->curl, CURLOPT_POSTFIELDS, request->body.at);
  if (!request->body.at) curl_easy_setopt(t->curl, CURLOPT_HTTPGET, 1L);
  curl_easy_setopt(t->curl, CURLOPT_CUSTOMREQUEST, request->method);
  curl_easy_setopt(t->curl, CURLOPT_TIMEOUT_MS, request->timeout_ms);
  curl_easy_setopt(t->curl, CURLOPT_PROXY, request->bypass_proxy ? "" : NULL);
  set_trust(t->curl, request->ca_file);
  curl_multi_add_handle(client->multi, t->curl);
}

// curl_multi_perform would visit every transfer on each call; this visits only those with news.
static void act(void *context, int socket, int events) {
  int running = 0;
  curl_multi_socket_action(((http_client *)context)->multi, socket, events, &running);
}

void http_wait(http_client *client, int timeout_ms) {
  // Buffers that held a page are freed here, since by now their reply has been copied.
  for (transfer *t = client->idle; t; t = t->next_idle) {
    if (t->body.capacity > KEPT_BODY) buffer_free(&t->body);
  }
  long due_ms = -1;
  curl_multi_timeout(client->multi, &due_ms);
  platform_poll(&client->sockets, due_ms >= 0 && due_ms < timeout_ms ? (int)due_ms : timeout_ms, act, client);
  act(client, CURL_SOCKET_TIMEOUT, 0);
}

bool http_take(http_client *client, http_reply *reply) {
  int left = 0;
  const CURLMsg *message = curl_multi_info_read(client->multi, &left);
  if (!message) return false;
  CURLcode code = message->data.result;
  char *private = NULL;
  curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);
  transfer *t = (transfer *)private;
  *reply = (http_reply){.tag = t->tag, .headers = buffer_span(&t->headers), .body = buffer_span(&t->body)};
  curl_easy_getinfo(t->curl, CURLINFO_RESPONSE_CODE, &reply->status);
  if (code != CURLE_OK) reply->error = t->error[0] ? t->error : curl_easy_strerror(code);
  if (t->sends > 1) reply->error = "the connection broke before a reply came";
  reply->is_untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  curl_multi_remove_handle(client->multi, t->curl);
  t->next_idle = client->idle;
  client->idle = t;
  return true;
}

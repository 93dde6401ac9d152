// Every call that is particular to the operating system. Those that return false leave the cause in errno.
#ifndef COSMID_PLATFORM_H
#define COSMID_PLATFORM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "buffer.h"

// Prepares the process: a write past the file size limit fails as it does on a full disk.
void platform_init(void);

// Seconds on a clock that never steps.
double platform_now(void);

size_t platform_cores(void);
bool platform_is_terminal(FILE *file);

typedef struct {
  uint64_t size, device, inode;
  bool is_regular, is_folder, is_private;
} platform_file_info;

bool platform_stat(const char *path, platform_file_info *info);

// The absolute path of an existing file, for the caller to free, or NULL.
char *platform_real_path(const char *path);

// Creates an empty file that only its owner can read. Fails if the name is taken.
bool platform_create_private(const char *path);

// Appends the names in a folder, each with a NUL after it.
bool platform_list(const char *folder, buffer *names);

// Gives `to` the mode of `from` and, where that is allowed, its owner.
bool platform_copy_permissions(const char *from, const char *to);

// Takes an exclusive lock, without waiting, until the file is closed or the process ends.
bool platform_lock(FILE *file);

// Makes a file's content, or a directory's list of names, survive a power cut.
bool platform_sync(const char *path);

// Reads exactly `size` bytes from a FILE without moving it. Safe on several threads.
bool platform_read_at(void *file, uint64_t offset, char *to, size_t size);

// From now on the first Ctrl-C or SIGTERM is only noted; a second one ends the process.
void platform_catch_interrupt(void);
bool platform_was_interrupted(void);

// Calls `tick` on the main thread, as a signal handler, after each second of processor time.
void platform_start_ticks(void (*tick)(int));

// Prints to standard error and exits with 1. Safe in a signal handler.
_Noreturn void platform_die(const char *message);

// Sockets to wait for. All zeroes is an empty set.
typedef struct {
  struct pollfd *items; // by descriptor
  size_t count, capacity;
} platform_sockets;

enum { PLATFORM_READ = 1, PLATFORM_WRITE = 2 };

// Says what to wait for on a socket; 0 forgets it.
void platform_watch(platform_sockets *sockets, int socket, int events);

// Waits until some are ready, and calls `ready` for each, which may change the set. An error counts as both events.
void platform_poll(platform_sockets *sockets, int timeout_ms, void (*ready)(void *context, int socket, int events),
                   void *context);

typedef struct platform_thread platform_thread;

// Returns NULL if no thread is to be had.
platform_thread *platform_thread_start(void (*run)(void *), void *context);
void platform_thread_join(platform_thread *thread);

// A mutex with one condition.
typedef struct platform_monitor platform_monitor;

platform_monitor *platform_monitor_new(void);
void platform_monitor_free(platform_monitor *monitor);
void platform_enter(platform_monitor *monitor);
void platform_leave(platform_monitor *monitor);
void platform_wait(platform_monitor *monitor);
void platform_notify(platform_monitor *monitor);

#endif

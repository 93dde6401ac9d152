#include "platform.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static void on_signal(int number, void (*handler)(int), int flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | flags};
  sigaction(number, &action, NULL);
}

void platform_init(void) { on_signal(SIGXFSZ, SIG_IGN, 0); }

double platform_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

size_t platform_cores(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

bool platform_is_terminal(FILE *file) { return isatty(fileno(file)); }

bool platform_stat(const char *path, platform_file_info *info) {
  struct stat found;
  if (stat(path, &found) != 0) return false;
  *info =
      (platform_file_info){(uint64_t)found.st_size, found.st_dev,           found.st_ino,
                           S_ISREG(found.st_mode),  S_ISDIR(found.st_mode), (found.st_mode & (S_IRWXG | S_IRWXO)) == 0};
  return true;
}

char *platform_real_path(const char *path) { return realpath(path, NULL); }

bool platform_create_private(const char *path) {
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  return file >= 0 && close(file) == 0;
}

bool platform_list(const char *folder, buffer *names) {
  DIR *listing = opendir(folder);
  if (!listing) return false;
  for (const struct dirent *entry = NULL; (entry = readdir(listing));) {
    const char *name = entry->d_name;
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) buffer_add(names, (span){name, strlen(name) + 1});
  }
  return closedir(listing) == 0;
}

bool platform_copy_permissions(const char *from, const char *to) {
  struct stat found;
  if (stat(from, &found) != 0) return false;
  (void)!chown(to, found.st_uid, found.st_gid);
  return chmod(to, found.st_mode & ALLPERMS) == 0;
}

bool platform_lock(FILE *file) {
  return fcntl(fileno(file), F_SETFD, FD_CLOEXEC) == 0 && flock(fileno(file), LOCK_EX | LOCK_NB) == 0;
}

bool platform_sync(const char *path) {
  int file = open(path, O_RDONLY);
  if (file < 0) return false;
  bool synced = fsync(file) == 0;
  return close(file) == 0 && synced;
}

bool platform_read_at(void *file, uint64_t offset, char *to, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = pread(fileno(file), to + done, size - done, (off_t)(offset + done));
    if (count <= 0) return false;
    done += (size_t)count;
  }
  return true;
}

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number) { interrupted = number; }

void platform_catch_interrupt(void) {
  on_signal(SIGINT, note_interrupt, (int)SA_RESETHAND);
  on_signal(SIGTERM, note_interrupt, (int)SA_RESETHAND);
}

bool platform_was_interrupted(void) { return interrupted != 0; }

void platform_start_ticks(void (*tick)(int)) {
  on_signal(SIGVTALRM, tick, 0);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_interval = {1, 0}, .it_value = {1, 0}}, NULL);
}

void platform_die(const char *message) {
  (void)!write(STDERR_FILENO, message, strlen(message));
  _exit(1);
}

void platform_watch(platform_sockets *sockets, int socket, int events) {
  sockets->items = grow(sockets->items, &sockets->capacity, (size_t)socket + 1, sizeof *sockets->items);
  while (sockets->count <= (size_t)socket) sockets->items[sockets->count++] = (struct pollfd){.fd = -1};
  short wanted = (short)((events & PLATFORM_READ ? POLLIN : 0) | (events & PLATFORM_WRITE ? POLLOUT : 0));
  sockets->items[socket] = (struct pollfd){.fd = events ? socket : -1, .events = wanted};
}

void platform_poll(platform_sockets *sockets, int timeout_ms, void (*ready)(void *context, int socket, int events),
                   void *context) {
  if (poll(sockets->items, sockets->count, timeout_ms) <= 0) return;
  for (size_t i = 0; i < sockets->count; i++) {
    int found = sockets->items[i].revents;
    if (found) ready(context, (int)i, (found & ~POLLOUT ? PLATFORM_READ : 0) | (found & ~POLLIN ? PLATFORM_WRITE : 0));
  }
}

struct platform_thread {
  pthread_t handle;
  void (*run)(void *);
  void *context;
};

static void *thread_main(void *argument) {
  platform_thread *thread = argument;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL); // handlers belong on the main thread
  thread->run(thread->context);
  return NULL;
}

platform_thread *platform_thread_start(void (*run)(void *), void *context) {
  platform_thread *thread = allocate(1, sizeof *thread);
  *thread = (platform_thread){.run = run, .context = context};
  if (pthread_create(&thread->handle, NULL, thread_main, thread) == 0) return thread;
  free(thread);
  return NULL;
}

void platform_thread_join(platform_thread *thread) {
  pthread_join(thread->handle, NULL);
  free(thread);
}

struct platform_monitor {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
};

platform_monitor *platform_monitor_new(void) {
  platform_monitor *monitor = allocate(1, sizeof *monitor);
  pthread_mutex_init(&monitor->mutex, NULL);
  pthread_cond_init(&monitor->changed, NULL);
  return monitor;
}

void platform_monitor_free(platform_monitor *monitor) {
  pthread_mutex_destroy(&monitor->mutex);
  pthread_cond_destroy(&monitor->changed);
  free(monitor);
}

void platform_enter(platform_monitor *monitor) { pthread_mutex_lock(&monitor->mutex); }

void platform_leave(platform_monitor *monitor) { pthread_mutex_unlock(&monitor->mutex); }

void platform_wait(platform_monitor *monitor) { pthread_cond_wait(&monitor->changed, &monitor->mutex); }

void platform_notify(platform_monitor *monitor) { pthread_cond_broadcast(&monitor->changed); }

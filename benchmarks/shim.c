// Preloaded by training_node.py. Counts releases of the GIL, and makes storage slow.
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void* (*save_thread)(void);
static atomic_long gil_drops, slow_opens, delay_us;
static _Thread_local long own_gil_drops;

long shim_gil_drops(void) { return gil_drops; }
long shim_own_gil_drops(void) { return own_gil_drops; }
long shim_slow_opens(void) { return slow_opens; }
void shim_delay_opens(int microseconds) { delay_us = microseconds; }

// Its callers hold the GIL, so no two of them are here at once.
void* PyEval_SaveThread(void) {
  if (!save_thread) save_thread = (void* (*)(void))dlsym(RTLD_NEXT, "PyEval_SaveThread");
  ++gil_drops;
  ++own_gil_drops;
  return save_thread();
}

static int is_system_file(const char* path) {
  return strncmp(path, "/proc/", 6) == 0 || strncmp(path, "/sys/", 5) == 0;
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  const long delay = delay_us;
  if (delay > 0 && !is_system_file(path)) {
    ++slow_opens;
    usleep(delay);
  }
  return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int open64(const char* path, int flags, ...) __attribute__((alias("open")));

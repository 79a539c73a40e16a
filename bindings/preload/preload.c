#include "preload/preload.h"

#include <limits.h>
#include <stdio.h>

static const char own_address;

void* open_binding(const char* runtime, const char* path) {
  Dl_info own;
  char folder[PATH_MAX];
  char file[2 * PATH_MAX];
  /* Not $ORIGIN, since LD_PRELOAD may name a link: it cannot hold a path with a space. */
  if (dladdr(&own_address, &own) == 0 || realpath(own.dli_fname, folder) == NULL) {
    leave_note(runtime, " was not attached: preload.so cannot find its own folder");
    return NULL;
  }
  *strrchr(folder, '/') = '\0';
  snprintf(file, sizeof file, "%s/%s", folder, path);
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) {
    snprintf(file, sizeof file, " was not attached: %s", dlerror());
    leave_note(runtime, file);
  }
  return library;
}

/* GCC's AddressSanitizer refuses to start after a preloaded library, in case that replaces malloc.
 * This one does not. `stat` says so in ASAN_OPTIONS too: a wrapper may replace that variable, and a
 * program may define this function itself. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming) */
INTERPOSED const char* __asan_default_options(void) { return "verify_asan_link_order=0"; }

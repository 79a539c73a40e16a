/* preload.so goes into every process that `perfsplit stat` starts, so it needs only libc and does
 * nothing until it finds a runtime. */
#ifndef PERFSPLIT_PRELOAD_H
#define PERFSPLIT_PRELOAD_H

#include <dlfcn.h>

#include "preload/loader.h"

#define INTERPOSED __attribute__((visibility("default")))

/* ISO C has no cast from dlsym's result to a function. */
#define FIND_FUNCTION(type, library, name) (__extension__(type) dlsym(library, name))

/* Opens a library by its path from this one's folder. NULL, after a note, if that fails. */
void* open_binding(const char* runtime, const char* path);

#endif

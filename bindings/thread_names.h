/* The roles of stock runtimes' threads, by the 15 bytes of a name that Linux keeps. The bindings
 * and `perfsplit threads` share them. Patterns are those of perfsplit_thread_role_by_name. */
#ifndef PERFSPLIT_THREAD_NAMES_H
#define PERFSPLIT_THREAD_NAMES_H

#include "perfsplit/hooks.h"

typedef struct perfsplit_thread_name {
  const char* runtime;
  const char* pattern;
  perfsplit_role role;
} perfsplit_thread_name;

static const perfsplit_thread_name perfsplit_thread_names[] = {
    {"boehm", "GC-marker-*", PERFSPLIT_ROLE_GC},
    {"jvm", "GC Thread#*", PERFSPLIT_ROLE_GC},
    {"jvm", "G1 *", PERFSPLIT_ROLE_GC},
    {"jvm", "ZWorker*", PERFSPLIT_ROLE_GC},
    {"jvm", "ZDriver*", PERFSPLIT_ROLE_GC},
    {"jvm", "ZDirector", PERFSPLIT_ROLE_GC},
    {"jvm", "ZStat", PERFSPLIT_ROLE_GC},
    {"jvm", "ZUnmapper", PERFSPLIT_ROLE_GC},
    {"jvm", "ZUncommitter*", PERFSPLIT_ROLE_GC},
    /* JDK 21 to 23 call the ZGC that has one generation X. */
    {"jvm", "XWorker*", PERFSPLIT_ROLE_GC},
    {"jvm", "XDriver", PERFSPLIT_ROLE_GC},
    {"jvm", "XDirector", PERFSPLIT_ROLE_GC},
    {"jvm", "XStat", PERFSPLIT_ROLE_GC},
    {"jvm", "XUnmapper", PERFSPLIT_ROLE_GC},
    {"jvm", "XUncommitter", PERFSPLIT_ROLE_GC},
    {"jvm", "RuntimeWorker#*", PERFSPLIT_ROLE_GC},
    {"jvm", "Shenandoah *", PERFSPLIT_ROLE_GC},
    {"jvm", "VM Thread", PERFSPLIT_ROLE_RUNTIME},
    {"jvm", "C? CompilerThre", PERFSPLIT_ROLE_RUNTIME},
    {"jvm", "Sweeper thread", PERFSPLIT_ROLE_RUNTIME},
};

#endif

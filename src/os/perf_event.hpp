// perf_event_open(2) and its ioctls. Safe in a hook.
#pragma once

#include <linux/perf_event.h>

#include "os/resources.hpp"

namespace perfsplit::os {

inline Descriptor open_event(perf_event_attr& attributes, int tid, int cpu, int leader) {
  attributes.size = sizeof attributes;
  return out_of_the_way(
      Descriptor(call(SYS_perf_event_open, &attributes, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC)));
}

inline long set_enabled(int descriptor, bool enabled) {
  return call(SYS_ioctl, descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

}  // namespace perfsplit::os

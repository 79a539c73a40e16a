// Opening and reading the perf events of a layout for one thread. Safe in a hook.
#pragma once

#include <array>
#include <cstdint>

#include "counters/layout.hpp"
#include "os/perf_event.hpp"

namespace perfsplit::counters {

enum class Follow : std::uint8_t {
  thread,
  thread_with_user_reads,
  family,  // the threads that it starts, too
  command  // and the processes; from its next exec
};

// As the kernel writes it.
struct GroupReading {
  std::int64_t size;
  std::int64_t enabled_ns;
  std::int64_t running_ns;
  std::array<std::int64_t, max_group_size> counts;
};

// Fills `descriptors`, one for each counter of the layout, and leaves them disabled: an event added
// to a running group loses counts. Returns 0, or an error number with nothing left open.
PERFSPLIT_PRIVATE int open_groups(const Layout& layout, int tid, Follow follow,
                                  os::Descriptor* descriptors);
PERFSPLIT_PRIVATE void close_groups(const Layout& layout, os::Descriptor* descriptors);

// Both return 0 or an error number.
PERFSPLIT_PRIVATE int enable_groups(const Layout& layout, const os::Descriptor* descriptors,
                                    bool enabled);
PERFSPLIT_PRIVATE int read_group(const os::Descriptor& leader, int size, GroupReading& reading);

constexpr std::uint64_t group_read_format =
    PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

}  // namespace perfsplit::counters

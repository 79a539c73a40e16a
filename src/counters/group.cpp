#include "counters/group.hpp"

#include <cerrno>

namespace perfsplit::counters {
namespace {

perf_event_attr attributes_of(const Encoding& encoding, Follow follow) {
  perf_event_attr attributes{};
  attributes.type = encoding.type;
  attributes.bp_type = encoding.breakpoint_type;
  attributes.config = encoding.config;
  attributes.config1 = encoding.config1;
  attributes.config2 = encoding.config2;
  attributes.exclude_user = !encoding.user;
  attributes.exclude_kernel = !encoding.kernel;
  attributes.exclude_hv = !(encoding.user && encoding.kernel);
  attributes.read_format = group_read_format;
  attributes.inherit = follow == Follow::family || follow == Follow::command;
  attributes.enable_on_exec = follow == Follow::command;
  attributes.inherit_thread = follow == Follow::family;  // and not child processes
#if defined(__aarch64__)
  constexpr std::uint64_t user_access = 2;
  if (follow == Follow::thread_with_user_reads) attributes.config1 |= user_access;
#endif
  return attributes;
}

}  // namespace

int open_groups(const Layout& layout, int tid, Follow follow, os::Descriptor* descriptors) {
  for (int group = 0; group < layout.group_count; ++group) {
    const auto [first, size] = layout.groups[group];
    for (int counter = first; counter < first + size; ++counter) {
      const Encoding& encoding = layout.counters[counter];
      perf_event_attr attributes = attributes_of(encoding, follow);
      attributes.disabled = counter == first;
      const int leader = counter == first ? -1 : descriptors[first].get();
      descriptors[counter] = os::open_event(attributes, tid, -1, leader);
      if (const int error = descriptors[counter].error()) {
        close_groups(layout, descriptors);
        return error;
      }
    }
  }
  return 0;
}

void close_groups(const Layout& layout, os::Descriptor* descriptors) {
  for (int counter = layout.counter_count - 1; counter >= 0; --counter) descriptors[counter] = {};
}

int enable_groups(const Layout& layout, const os::Descriptor* descriptors, bool enabled) {
  for (int group = 0; group < layout.group_count; ++group) {
    const long result =
        os::set_enabled(descriptors[layout.groups[group].first_counter].get(), enabled);
    if (result < 0) return static_cast<int>(-result);
  }
  return 0;
}

int read_group(const os::Descriptor& leader, int size, GroupReading& reading) {
  // An inherited group is briefly incomplete while a thread starts or exits. That thread is in the
  // kernel, where no signal can freeze it, so yielding to it is enough.
  constexpr int attempts = 1000;
  const long expected = (3L + size) * 8;
  long result = os::call(SYS_read, leader.get(), &reading, expected);
  for (int attempt = 0; result == -ECHILD && attempt < attempts; ++attempt) {
    os::call(SYS_sched_yield);
    result = os::call(SYS_read, leader.get(), &reading, expected);
  }
  if (result == expected) return 0;
  return result < 0 ? static_cast<int>(-result) : ENODATA;
}

}  // namespace perfsplit::counters

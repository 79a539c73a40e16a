// The kernel's notes of threads that start, are named and exit. They show threads that lived and
// died without any hook seeing them. Only the per-thread breakdown depends on this; totals do not.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/resources.hpp"

namespace perfsplit::session {

struct Birth {
  int tid = 0;
  int parent = 0;
  std::string name;  // empty if it kept its parent's
  std::int64_t born_ns = 0;
  std::optional<std::int64_t> exit_ns;
  // Once it has exited, and only if the kernel said.
  std::optional<std::int64_t> cpu_ns;
  std::optional<std::int64_t> minor_faults;
};

class BirthLog {
 public:
  // Follows the descendants of these threads: of the first at least, if descriptors are short.
  explicit BirthLog(std::span<const int> tids);

  // In order of birth.
  std::vector<Birth> read();

  [[nodiscard]] bool follows(int tid) const;
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  // An inherited event can be mapped only if it is bound to a CPU, so each CPU has a ring.
  struct Rings {
    bool of_switches = false;
    std::vector<os::Mapping> mappings;
    std::vector<int> descriptors;
  };

  bool follow(int tid, Rings& rings);

  std::vector<os::Descriptor> events_;
  std::vector<Rings> rings_;
  std::vector<int> followed_;
  bool overflowed_ = false;
};

}  // namespace perfsplit::session

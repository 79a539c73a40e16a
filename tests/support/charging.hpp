// The table of who is charged, written out apart from the library's own rule.
#pragma once

#include "support/checks.hpp"
#include "support/work.hpp"

namespace support {

inline bool reaches(perfsplit_reach reach, perfsplit_role role) {
  constexpr std::array<std::array<bool, 3>, 3> table{{
      // MUTATOR, GC, RUNTIME
      {false, true, false},  // THREAD
      {false, true, true},   // HELPERS
      {true, true, true},    // WORLD
  }};
  return table.at(reach).at(role);
}

class ReachAndRole : public testing::TestWithParam<std::tuple<perfsplit_reach, perfsplit_role>> {
 protected:
  static perfsplit_reach reach() { return std::get<0>(GetParam()); }
  static perfsplit_role role() { return std::get<1>(GetParam()); }
  static bool is_reached() { return reaches(reach(), role()); }

  // For a thread's work outside and inside another thread's window.
  static Parts expected_parts(std::int64_t outside, std::int64_t inside) {
    const std::int64_t paused = is_reached() ? inside : 0;
    const std::int64_t rest = outside + inside - paused;
    return role() == PERFSPLIT_ROLE_GC ? Parts{0, paused, rest} : Parts{rest, paused, 0};
  }
};

inline auto every_reach_and_role() {
  return testing::Combine(
      testing::Values(PERFSPLIT_REACH_THREAD, PERFSPLIT_REACH_HELPERS, PERFSPLIT_REACH_WORLD),
      testing::Values(PERFSPLIT_ROLE_MUTATOR, PERFSPLIT_ROLE_GC, PERFSPLIT_ROLE_RUNTIME));
}

inline std::string name_reach_and_role(
    const testing::TestParamInfo<ReachAndRole::ParamType>& test) {
  constexpr std::array reach_names{"thread", "helpers", "world"};
  constexpr std::array role_names{"mutator", "gc", "runtime"};
  return std::string(reach_names.at(std::get<0>(test.param))) + "_" +
         role_names.at(std::get<1>(test.param));
}

}  // namespace support

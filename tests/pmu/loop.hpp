#pragma once

#include <cstdint>

#include "pmu/instructions.hpp"
#include "support/checks.hpp"

namespace support {

// 100,000 instructions outside windows, and 30,000 in three windows.
__attribute__((always_inline)) inline void run_known_loops(perfsplit_collector* collector) {
  run_instructions<60'000>();
#pragma GCC unroll 3
  for (int window = 0; window < 3; ++window) {
    perfsplit_gc_begin(collector, 0);
    run_instructions<10'000>();
    perfsplit_gc_end(collector);
  }
  run_instructions<40'000>();
}

// Within the calibrated cost of the instrument, and the few instructions that calling it takes.
inline testing::AssertionResult has_known_loops(const perfsplit::Value& value) {
  if (!value.overhead)
    return testing::AssertionFailure() << value.name << " has no overhead: " << value.reason;
  constexpr std::int64_t calls = 30;
  // Outside Scope::thread with counters alone, a hook's path varies with context switches.
  constexpr std::int64_t detours = 600;
  const perfsplit::Overhead& cost = *value.overhead;
  return has_parts(value, {100'000, 30'000},
                   {cost.region + 3 * cost.pair_outside + calls + detours,
                    3 * cost.pair_inside + calls + detours});
}

}  // namespace support

#include <cstdint>
#include <iostream>
#include <perfsplit/perfsplit.hpp>

namespace {

// Pure, and of constants alone: an optimiser that sees no use of its result drops it.
std::uint64_t pure_work() {
  std::uint64_t state = 1;
  for (int step = 0; step < 3'000'000; ++step)
    state = (state ^ state >> 7U) * 6364136223846793005U + 1;
  return state;
}

}  // namespace

int main() {
  perfsplit::Options options;
  options.events = {"PAPI_TOT_INS", "cpu-time"};
  const perfsplit::Summary summary = perfsplit::sample([] { return pure_work(); }, options);
  std::cout << summary;
  // Each step depends on the last, and no CPU does ten of them in a nanosecond.
  if (summary.at("cpu-time").total->min < 300'000) return 1;
  if (perfsplit::ascertain([] { return 42; }) != 42) return 1;
  try {
    options.samples = 0;
    perfsplit::sample(pure_work, options);
  } catch (const perfsplit::Error&) {
    return 0;
  }
  return 1;
}

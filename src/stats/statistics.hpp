// Pure arithmetic on samples.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "perfsplit/summary.hpp"

namespace perfsplit::stats {

// Holds the product of any two counts.
__extension__ using Product = __int128;

// All zero if there are no values.
Statistics describe(std::vector<long double> values);

// The rank, from 1, of the least value that `percent` percent of `count` values do not exceed.
constexpr std::int64_t nearest_rank(std::int64_t count, int percent) {
  const std::int64_t rank = count / 100 * percent + (count % 100 * percent + 99) / 100;
  return rank < 1 ? 1 : rank;
}

// count * enabled / running, rounded, without overflow on the way.
std::int64_t scale(std::int64_t count, std::int64_t enabled, std::int64_t running);

}  // namespace perfsplit::stats

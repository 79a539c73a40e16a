// Whether two sets of samples differ.
#pragma once

#include "perfsplit/compare.hpp"

namespace perfsplit::stats {

struct Sampled {
  double mean = 0;
  double stddev = 0;  // of the population, as in Statistics
  std::size_t count = 0;
};

// Fieller's interval for the ratio of the means, with Welch's degrees of freedom, so the two sides
// need not have the same spread or size. Where there is no ratio, the verdict is Welch's test's.
Change compare_means(const Sampled& before, const Sampled& after);

enum class Gate { passed, undecided, failed };

// Whether a figure rose by more than `percent`. It takes the whole interval to pass or to fail, so
// the change has to come from two samples or more on each side.
Gate check_limit(const Change& change, double percent);

}  // namespace perfsplit::stats

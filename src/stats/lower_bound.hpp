// Lower-bound overhead, after Cai, Blackburn, Bond and Maas, "Distilling the Real Cost of
// Production Garbage Collectors" (ISPASS 2022).
#pragma once

#include <map>
#include <optional>
#include <string>

#include "perfsplit/summary.hpp"

namespace perfsplit::stats {

struct LowerBound {
  std::optional<double> overhead;  // (total - baseline) / baseline, so 0.043 is 4.3%
  Status status = Status::unavailable;
  std::string reason;
  std::optional<double> baseline;  // the least of total - gc over the configs
  std::string baseline_config;
};

// For one event of one benchmark, by config, from the means. A config without a split gets no
// overhead and cannot be the baseline; that leaves the others' bounds true, if less tight.
std::map<std::string, LowerBound> lower_bounds(const std::map<std::string, EventSummary>& configs);

}  // namespace perfsplit::stats

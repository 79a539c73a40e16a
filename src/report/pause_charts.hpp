// The pictures of one run's pauses, as markup. Each is empty if there is nothing to draw.
#pragma once

#include <string>

#include "perfsplit/measurement.hpp"

namespace perfsplit::report {

// Phases, pauses and gauges, over one axis of time.
std::string timeline(const Measurement& run);
std::string pause_distribution(const Measurement& run);
std::string utilisation_curve(const Measurement& run);

}  // namespace perfsplit::report

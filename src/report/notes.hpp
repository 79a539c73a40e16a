// The lines under a table: one for each cause.
#pragma once

#include <string>

#include "perfsplit/report.hpp"

namespace perfsplit::report {

// Empty if there is nothing to say.
std::string notes_of(const Measurement& measurement, TableStyle style);
std::string notes_of(const Summary& summary, TableStyle style);

}  // namespace perfsplit::report

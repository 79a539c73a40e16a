// The parts of a measurement's table that follow its events. Each is empty if there is nothing to
// show.
#pragma once

#include "perfsplit/report.hpp"

namespace perfsplit::report {

// With an empty line between those that are not empty.
std::string join_parts(std::initializer_list<std::string> parts);

std::string pause_tables(const GcFigures& gc, TableStyle style);
std::string metric_tables(const Measurement& measurement, TableStyle style);
std::string phase_tables(const Measurement& measurement, TableStyle style);

struct SampledFigure {
  std::string label;
  Statistics statistics;
  Status status = Status::exact;
};

// By event, what every sample has beyond its columns: a rate, a gauge's levels, and each phase.
std::map<std::string, std::vector<SampledFigure>> sampled_details(
    const std::vector<Measurement>& samples);

}  // namespace perfsplit::report

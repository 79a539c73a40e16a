// The tables and notes of a result, which Markdown and HTML share. A sheet without rows has nothing
// to say.
#pragma once

#include <span>

#include "report/documents.hpp"
#include "report/sheet.hpp"

namespace perfsplit::report {

Sheet events_sheet(const Measurement& run);
Sheet per_operation_sheet(const Measurement& run);
Sheet statistics_sheet(const Summary& summary);
Sheet ratios_sheet(const Summary& summary);
Sheet pauses_sheet(const Measurement& run);
Sheet kind_costs_sheet(const Measurement& run);
Sheet utilisation_sheet(const Measurement& run);
Sheet phases_sheet(const Measurement& run);
Sheet gauges_sheet(const Measurement& run);
Sheet histograms_sheet(const Measurement& run);
Sheet threads_sheet(const Measurement& run);

// The notes under the terminal's table, one each.
std::vector<std::string> notes_list(const Result& result);

// A measurement itself, or a summary's samples.
std::span<const Measurement> runs_of(const Result& result);
// The run of the median length, which stands for the others in detail. Null if there is none.
const Measurement* typical_run(const Result& result);
// Says which that is; empty for a measurement.
std::string typical_run_note(const Result& result);

// Results of the first release do not say.
std::int64_t duration_of(const Measurement& run);

// False for a logged span of an edited file that cannot be drawn.
template <class Span>
bool is_sound(const Span& span) {
  return span.start_ns >= 0 && span.end_ns >= span.start_ns;
}

// What a picture of the logs lacks, a sentence each.
std::vector<std::string> log_notes(const Measurement& run);

}  // namespace perfsplit::report

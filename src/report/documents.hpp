// JSON documents for perfsplit's own tools.
#pragma once

#include <string_view>
#include <variant>

#include "perfsplit/events.hpp"
#include "perfsplit/summary.hpp"

namespace perfsplit::report {

using Result = std::variant<Measurement, Summary>;

// Whichever the text holds. Throws an Error.
Result result_from_json(std::string_view text);

std::string to_json(const std::vector<Event>& events);

}  // namespace perfsplit::report

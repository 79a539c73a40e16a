// The words of a comparison, for perfsplit's own tools.
#pragma once

#include "perfsplit/compare.hpp"

namespace perfsplit::report {

// Such as "1.052 to 1.148"; "n/a" if there is none.
std::string interval_text(const Change& change);

}  // namespace perfsplit::report

#pragma once

#include <ostream>

namespace perfsplit::cli {

// Returns the exit status.
int doctor(std::ostream& out);

}  // namespace perfsplit::cli

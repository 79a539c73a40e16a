// Each command prints to `out` and returns the exit status.
#pragma once

#include <ostream>
#include <string>

namespace perfsplit::cli {

struct ListArguments {
  std::string pattern;
  bool json = false;
  bool only_available = false;
  bool details = false;
};

int list(const ListArguments& arguments, std::ostream& out);
int doctor(std::ostream& out);

}  // namespace perfsplit::cli

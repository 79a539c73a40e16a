// A table of plain text, before it is marked up.
#pragma once

#include <string>
#include <vector>

namespace perfsplit::report {

struct Sheet {
  std::vector<std::string> heading;
  std::vector<std::vector<std::string>> rows;
  std::size_t name_columns = 1;  // these are aligned left, and the figures after them right
};

}  // namespace perfsplit::report

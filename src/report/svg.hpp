// Charts as inline SVG, for a page from html_page. Any number may be given: a mark stays in its
// chart. Each mark carries its figure in a data- attribute, and in words as a tooltip.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "perfsplit/measurement.hpp"

namespace perfsplit::report {

struct Bar {
  struct Range {
    double low = 0;
    double high = 0;
  };

  std::string label;
  std::string unit;
  // Stacked as non-GC, pause and concurrent. Without those it is the total, in grey, or else "n/a".
  Columns<double> figures;
  bool estimated = false;        // the total
  bool split_estimated = false;  // the parts
  std::optional<Range> range{};  // a whisker, such as from the least total to the greatest
};

enum class BarScale {
  shared,  // one unit, so lengths can be compared
  each     // every bar is full, and shows its parts' shares
};

// With its legend. Empty if there are no bars. The title is for screen readers.
std::string stacked_bars(std::string_view title, const std::vector<Bar>& bars, BarScale scale);

}  // namespace perfsplit::report

// Numbers and names as a terminal shows them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "perfsplit/report.hpp"

namespace perfsplit::report {

std::string with_commas(std::int64_t number);

// By its unit: times and sizes pick a prefix, and other numbers get decimals only if they have any.
std::string format_figure(double figure, std::string_view unit, TableStyle style);

// Control characters and broken UTF-8 become '?', as does all that is not ASCII in that style.
std::string printable(std::string_view text, TableStyle style);

// Printable, and cut with an ellipsis to about that many columns.
std::string shortened(std::string_view text, std::size_t columns);

// Rows of right-aligned cells, in columns that grow to hold them.
class Grid {
 public:
  Grid(std::vector<std::size_t> least_widths, TableStyle style)
      : widths_(std::move(least_widths)), style_(style) {}

  // A heading's first cell is aligned left, and a rule follows it.
  void add_heading(std::vector<std::string> cells) { add(std::move(cells), true); }
  void add_row(std::vector<std::string> cells) { add(std::move(cells), false); }
  [[nodiscard]] std::string render() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    bool is_heading;
  };

  void add(std::vector<std::string> cells, bool is_heading);

  std::vector<Row> rows_;
  std::vector<std::size_t> widths_;
  TableStyle style_;
};

}  // namespace perfsplit::report

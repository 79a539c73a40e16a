#include "report/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace perfsplit::report {
namespace {

std::string grouped(std::string digits) {
  const std::size_t first = digits.starts_with('-') ? 1 : 0;
  for (std::size_t end = std::min(digits.find('.'), digits.size()); end > first + 3; end -= 3)
    digits.insert(end - 3, ",");
  return digits;
}

std::string plain_figure(double figure) {
  if (figure == std::floor(figure)) return grouped(fmt::format("{:.0f}", figure));
  // Two decimals would make a small figure look like none.
  return std::abs(figure) < 0.1 ? fmt::format("{:.3g}", figure)
                                : grouped(fmt::format("{:.2f}", figure));
}

std::string with_prefix(double figure, double step, const std::array<const char*, 4>& units) {
  std::size_t unit = 0;
  for (; unit + 1 < units.size() && std::abs(figure) >= step - 0.005; ++unit) figure /= step;
  return (unit == 0 ? plain_figure(figure) : grouped(fmt::format("{:.2f}", figure))) + " " +
         units[unit];
}

// The bytes of the well-formed character that `text` starts with; 0 if there is none.
std::size_t character_size(std::string_view text) {
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(text[index]); };
  if (byte(0) < 0x80) return 1;
  const std::size_t size = std::countl_one(byte(0));
  if (byte(0) < 0xc2 || byte(0) > 0xf4 || size > text.size()) return 0;
  for (std::size_t index = 1; index < size; ++index) {
    if ((byte(index) & 0xc0U) != 0x80) return 0;
  }
  // Overlong forms, surrogates, and what lies past the last code point.
  const bool is_ill_formed =
      (byte(0) == 0xe0 && byte(1) < 0xa0) || (byte(0) == 0xed && byte(1) >= 0xa0) ||
      (byte(0) == 0xf0 && byte(1) < 0x90) || (byte(0) == 0xf4 && byte(1) >= 0x90);
  return is_ill_formed ? 0 : size;
}

// UTF-8 sorts as its code points do.
bool is_within(std::string_view character, std::string_view first, std::string_view last) {
  return character >= first && character <= last;
}

// With the line separators, and the marks that would turn the figures after a name around.
bool is_control(std::string_view character) {
  return character < " " || is_within(character, "\x7f", "\xc2\x9f") ||
         is_within(character, "\xe2\x80\xa8", "\xe2\x80\xae") ||
         is_within(character, "\xe2\x81\xa6", "\xe2\x81\xa9");
}

// Combining marks, joiners and variation selectors.
bool takes_no_room(std::string_view character) {
  return is_within(character, "\u0300", "\u036f") || is_within(character, "\u200b", "\u200f") ||
         is_within(character, "\u3099", "\u309a") || is_within(character, "\ufe00", "\ufe0f");
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const std::string_view character =
        text.substr(0, std::max<std::size_t>(character_size(text), 1));
    text.remove_prefix(character.size());
    if (character.size() == 1) {
      ++width;
      continue;
    }
    // fmt knows which characters are wide, and shows it by not padding them to two columns.
    if (!takes_no_room(character))
      width += fmt::formatted_size("{:2}", character) == character.size() ? 2 : 1;
  }
  return width;
}

}  // namespace

std::string with_commas(std::int64_t number) { return grouped(std::to_string(number)); }

std::string format_figure(double figure, std::string_view unit, TableStyle style) {
  if (!std::isfinite(figure)) return "n/a";
  if (unit == "ns")
    return with_prefix(figure, 1000, {"ns", style == TableStyle::ascii ? "us" : "µs", "ms", "s"});
  if (unit == "bytes") return with_prefix(figure, 1024, {"B", "KiB", "MiB", "GiB"});
  if (unit == "percent") return grouped(fmt::format("{:.2f}", figure)) + "%";
  if (unit == "ratio")
    return figure != 0 && figure < 0.001 ? plain_figure(figure)
                                         : grouped(fmt::format("{:.3f}", figure));
  return plain_figure(figure) +
         (unit == "count" || unit.empty() ? "" : " " + printable(unit, style));
}

std::string printable(std::string_view text, TableStyle style) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t size = character_size(text);
    shown +=
        size == 0 || is_control(text.substr(0, size)) || (size > 1 && style == TableStyle::ascii)
            ? "?"
            : text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return shown;
}

std::string shortened(std::string_view text, std::size_t columns) {
  std::string whole = printable(text, TableStyle::unicode);
  if (display_width(whole) <= columns) return whole;
  std::size_t end = 0;
  for (std::size_t width = 1; width < columns;) {
    const std::string_view rest = std::string_view(whole).substr(end);
    width += display_width(rest.substr(0, character_size(rest)));
    end += character_size(rest);
  }
  return whole.substr(0, end) + "…";
}

void Grid::add(std::vector<std::string> cells, bool is_heading) {
  // A longer cell sticks out, so that one name cannot make every row huge.
  constexpr std::size_t widest = 500;
  widths_.resize(std::max(widths_.size(), cells.size()));
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const std::size_t width = display_width(cells[column]) + (column == 0 ? 0 : 2);
    if (width <= widest) widths_[column] = std::max(widths_[column], width);
  }
  rows_.push_back({std::move(cells), is_heading});
}

std::string Grid::render() const {
  std::string text;
  for (const Row& row : rows_) {
    if (row.is_heading && !text.empty()) text += '\n';
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::size_t width = display_width(row.cells[column]);
      const std::string padding(width <= widths_[column] ? widths_[column] - width : 1, ' ');
      text +=
          row.is_heading && column == 0 ? row.cells[column] + padding : padding + row.cells[column];
    }
    text += '\n';
    if (!row.is_heading) continue;
    for (std::size_t left = std::accumulate(widths_.begin(), widths_.end(), std::size_t{0});
         left > 0; --left) {
      text += style_ == TableStyle::ascii ? "-" : "─";
    }
    text += '\n';
  }
  return text;
}

}  // namespace perfsplit::report

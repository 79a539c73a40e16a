// Fields of CSV, as RFC 4180 has them.
#pragma once

#include <string>
#include <string_view>

namespace perfsplit::report {

// Text from users. If a spreadsheet would take it for a formula, an apostrophe goes in front.
inline std::string csv_text(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula =
      first != std::string_view::npos &&
      std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  std::string field = is_formula ? "'" : "";
  for (const char character : text) field.append(character == '"' ? 2 : 1, character);
  return field.find_first_of(",;\"\t\r\n") == std::string::npos ? field : '"' + field + '"';
}

}  // namespace perfsplit::report

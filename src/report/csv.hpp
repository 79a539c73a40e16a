// Fields of CSV, as RFC 4180 has them.
#pragma once

#include <string>
#include <string_view>

namespace perfsplit::report {

// Text from users. If a spreadsheet would take it for a formula, an apostrophe goes in front.
// Control characters other than tabs and line ends become '?'.
inline std::string csv_text(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula =
      first != std::string_view::npos &&
      std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  std::string field = is_formula ? "'" : "";
  for (const char character : text) {
    const bool is_control = (static_cast<unsigned char>(character) < ' ' || character == '\x7f') &&
                            character != '\t' && character != '\r' && character != '\n';
    field.append(character == '"' ? 2 : 1, is_control ? '?' : character);
  }
  return field.find_first_of(",;\"\t\r\n") == std::string::npos ? field : '"' + field + '"';
}

}  // namespace perfsplit::report

// The parts of an HTML page or a Markdown document. Arguments named `markup` go in as they are;
// all other text is escaped.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/sheet.hpp"

namespace perfsplit::report {

// For an element's content or a quoted attribute.
std::string html_text(std::string_view text);
std::string html_table(const Sheet& sheet);
std::string html_list(const std::vector<std::string>& items);
// Empty if `markup` is.
std::string html_section(std::string_view heading, std::string_view introduction,
                         std::string_view markup);
// One file, light and dark, that runs no script and may load nothing.
std::string html_page(std::string_view title, std::string_view subtitle, std::string_view markup);

std::string markdown_text(std::string_view text);
std::string markdown_table(const Sheet& sheet);

}  // namespace perfsplit::report

#include "report/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "report/html.hpp"
#include "report/text.hpp"
#include "report/words.hpp"

namespace perfsplit::report {
namespace {

constexpr double chart_width = 918;
constexpr double row_height = 26;
constexpr double bars_left = 200;
constexpr double bars_width = 600;

// From 0 to 1, whatever the two are.
double fraction(double part, double whole) {
  const double share = part / whole;
  return whole > 0 && share > 0 ? std::min(share, 1.0) : 0;
}

std::vector<Column> parts_of(const Columns<double>& figures) {
  if (figures.mutator && figures.gc_pause && figures.gc_concurrent)
    return {Column::mutator, Column::gc_pause, Column::gc_concurrent};
  if (figures.mutator && figures.gc) return {Column::mutator, Column::gc};
  return figures.total ? std::vector{Column::total} : std::vector<Column>{};
}

double length_of(const Bar& bar) {
  double length = 0;
  for (const Column part : parts_of(bar.figures))
    length += std::max(0.0, bar.figures.in(part).value_or(0));
  return std::max(length, bar.range.value_or(Bar::Range{}).high);
}

const char* name_of(Column part) {
  constexpr std::array<const char*, 5> names{"not split", "non-GC", "GC", "GC pause",
                                             "GC concurrent"};
  return names.at(static_cast<std::size_t>(part));
}

std::string figure_of(const Bar& bar, double figure, bool estimated) {
  return html_text((estimated ? "~" : "") + format_figure(figure, bar.unit, TableStyle::unicode));
}

std::string draw_parts(const Bar& bar, double full, BarScale scale) {
  std::string marks;
  double left = 0;
  for (const Column part : parts_of(bar.figures)) {
    const double figure = bar.figures.in(part).value_or(0);
    const double width = std::min(bars_width * fraction(figure, full), bars_width - left);
    const bool estimated = part == Column::total ? bar.estimated : bar.split_estimated;
    const std::string share =
        fmt::format("{}{:.1f}%", estimated ? "~" : "",
                    100 * fraction(figure, bar.figures.total.value_or(length_of(bar))));
    marks += fmt::format(R"(<rect class="{}" x="{:.2f}" y="4" width="{:.2f}" height="18" )"
                         R"(data-value="{}"><title>{}: {} ({})</title></rect>)",
                         word_for(part), bars_left + left, width, figure, name_of(part),
                         figure_of(bar, figure, estimated), share);
    if (scale == BarScale::each && part != Column::total && width > 52) {
      marks +=
          fmt::format(R"(<text class="inside" x="{:.2f}" y="17" text-anchor="middle">{}</text>)",
                      bars_left + left + width / 2, share);
    }
    left += width;
  }
  return marks;
}

std::string draw_bar(const Bar& bar, double top, double full, BarScale scale) {
  constexpr std::size_t label_columns = 26;
  std::string marks = draw_parts(bar, full, scale);
  if (bar.range) {
    marks += fmt::format(R"(<path class="range" d="M{:.2f} 8v10m0-5H{:.2f}m0-5v10" data-low="{}" )"
                         R"(data-high="{}"/>)",
                         bars_left + bars_width * fraction(bar.range->low, full),
                         bars_left + bars_width * fraction(bar.range->high, full), bar.range->low,
                         bar.range->high);
  }
  return fmt::format(
      R"svg(<g transform="translate(0 {0})" data-label="{1}"><text x="{2}" y="17" text-anchor="end">)svg"
      R"({3}<title>{1}</title></text>{4}<text x="{5}" y="17" text-anchor="end">{6}</text></g>)"
      "\n",
      top, html_text(bar.label), bars_left - 10, html_text(shortened(bar.label, label_columns)),
      marks, chart_width,
      bar.figures.total ? figure_of(bar, *bar.figures.total, bar.estimated) : "n/a");
}

std::string legend_of(const std::vector<Bar>& bars) {
  std::string legend;
  for (const Column part :
       {Column::mutator, Column::gc, Column::gc_pause, Column::gc_concurrent, Column::total}) {
    const auto shows_it = [&](const Bar& bar) {
      const std::vector<Column> parts = parts_of(bar.figures);
      return std::count(parts.begin(), parts.end(), part) > 0 && bar.figures.in(part) > 0;
    };
    if (std::any_of(bars.begin(), bars.end(), shows_it))
      legend += fmt::format(R"(<span><i class="{}"></i>{}</span>)", word_for(part), name_of(part));
  }
  return "<div class=\"legend\">" + legend + "</div>\n";
}

}  // namespace

std::string stacked_bars(std::string_view title, const std::vector<Bar>& bars, BarScale scale) {
  if (bars.empty()) return "";
  double longest = 0;
  for (const Bar& bar : bars) longest = std::max(longest, length_of(bar));
  std::string rows;
  double top = 0;
  for (const Bar& bar : bars) {
    rows += draw_bar(bar, top, scale == BarScale::shared ? longest : length_of(bar), scale);
    top += row_height;
  }
  return legend_of(bars) +
         fmt::format(R"(<div class="wide"><svg role="img" aria-label="{}" viewBox="0 0 {} {}">)"
                     "\n{}</svg></div>\n",
                     html_text(title), chart_width, top, rows);
}

}  // namespace perfsplit::report

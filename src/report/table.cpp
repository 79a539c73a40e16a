// The two tables.

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "perfsplit/report.hpp"
#include "report/cells.hpp"
#include "report/detail_tables.hpp"
#include "report/notes.hpp"
#include "report/text.hpp"
#include "report/words.hpp"

namespace perfsplit {
namespace {

using namespace report;  // NOLINT(google-build-using-namespace)

constexpr std::size_t cell_width = 14;

class SplitTable {
 public:
  SplitTable(bool has_concurrent, TableStyle style)
      : columns_(shown_columns(has_concurrent)),
        grid_(widths(columns_.size()), style),
        style_(style) {}

  void add_heading(const std::string& title) { grid_.add_heading(row(title, title_of)); }
  void add_value(const Value& value, std::int64_t operations) {
    grid_.add_row(row(printable(value.label, style_) + ":", [&](Column column) {
      return value_cell(value, column, operations, style_);
    }));
  }
  void add_ratio(const Ratio& ratio) {
    grid_.add_row(row(printable(ratio.label, style_) + ":",
                      [&](Column column) { return ratio_cell(ratio, column, style_); }));
  }
  [[nodiscard]] std::string render() const { return grid_.render(); }

 private:
  static std::vector<std::size_t> widths(std::size_t columns) {
    constexpr std::size_t label_width = 34;
    std::vector<std::size_t> least(columns + 1, cell_width);
    least[0] = label_width;
    return least;
  }
  template <class CellOf>
  [[nodiscard]] std::vector<std::string> row(const std::string& label, CellOf cell_of) const {
    std::vector<std::string> cells{label};
    for (const Column column : columns_) cells.emplace_back(cell_of(column));
    return cells;
  }

  std::vector<Column> columns_;
  Grid grid_;
  TableStyle style_;
};

std::string spawned_threads(const Measurement& measurement, TableStyle style) {
  constexpr std::int64_t most_shown = 32;
  const auto time = [&](const std::optional<std::int64_t>& ns) {
    return ns ? format_figure(static_cast<double>(*ns), "ns", style) : "n/a";
  };
  std::string lines;
  std::int64_t count = 0;
  for (const ThreadFigures& thread : measurement.threads) {
    if (!thread.spawned || count++ >= most_shown) continue;
    lines += fmt::format("  #{} {} ({}) {}cpu: {}", count - 1, printable(thread.name, style),
                         report::word_for(thread.role),
                         thread.real_ns ? "real: " + time(thread.real_ns) + ", " : "",
                         time(thread.cpu_ns));
    if (thread.cpu_ns && thread.real_ns > 0) {
      lines += ", " + format_figure(100 * static_cast<double>(*thread.cpu_ns) /
                                        static_cast<double>(thread.real_ns.value_or(1)),
                                    "percent", style);
    }
    lines += '\n';
  }
  if (count > most_shown)
    lines += fmt::format("  and {} more, which the JSON lists\n",
                         report::with_commas(count - most_shown));
  return count == 0 ? ""
                    : fmt::format("{} new {} spawned\n{}", report::with_commas(count),
                                  count == 1 ? "thread was" : "threads were", lines);
}

class SummaryTable {
 public:
  explicit SummaryTable(TableStyle style)
      : grid_({25, cell_width, cell_width, cell_width, 11}, style), style_(style) {}

  void add_heading(const std::string& label) {
    grid_.add_heading({"[" + printable(label, style_) + "]", "Min", "Max", "Mean", "Stddev"});
  }

  void add_row(const std::string& label, const Statistics& statistics, const std::string& unit,
               Status status = Status::exact, double divisor = 1) {
    const auto figure = [&](double number) {
      return marked(status, format_figure(number / divisor, unit, style_));
    };
    const double spread =
        statistics.mean != 0 ? 100 * statistics.stddev / std::abs(statistics.mean) : 0;
    grid_.add_row({label + ":", figure(statistics.min), figure(statistics.max),
                   figure(statistics.mean),
                   fmt::format("{} {:6.3f}%", style_ == TableStyle::ascii ? "+-" : "±", spread)});
  }

  void add_event(const EventSummary& event, bool has_concurrent, std::int64_t operations) {
    add_heading(event.label);
    add_column("total", event, Column::total);
    if (event.total && !has_total_only(event)) {
      add_column("non-gc", event, Column::mutator);
      add_column("gc-only", event,
                 event.unit == "percent" ? stand_in(event, Column::gc) : Column::gc);
      if (has_concurrent && event.gc) {
        add_column("gc-pause", event, Column::gc_pause);
        add_column("gc-concurrent", event, Column::gc_concurrent);
      }
    }
    if (event.total && operations > 0 && is_divisible(event))
      add_row("per operation", *event.total, event.unit, event.status,
              static_cast<double>(operations));
  }

  void add_details(const EventSummary& event, const std::vector<SampledFigure>& figures) {
    for (const SampledFigure& figure : figures)
      add_row(printable(figure.label, style_), figure.statistics, event.unit,
              std::max(event.status, figure.status));
  }

  [[nodiscard]] std::string render() const { return grid_.render(); }

 private:
  void add_column(const std::string& label, const EventSummary& event, Column column) {
    if (const std::optional<Statistics>& statistics = event.in(column))
      return add_row(label, *statistics, event.unit, status_in(event, column));
    const std::string mark = absent_mark(event, column);
    grid_.add_row({label + ":", mark, mark, mark, mark});
  }

  Grid grid_;
  TableStyle style_;
};

std::ostream& write(std::ostream& out, const std::string& text) {
  return out.write(text.data(), static_cast<std::streamsize>(text.size()));
}

}  // namespace

std::string to_table(const Measurement& measurement, TableStyle style) {
  SplitTable table(has_concurrent_work(measurement), style);
  table.add_heading("");
  for (const Value& value : measurement.events) table.add_value(value, 1);
  for (const Ratio& ratio : measurement.ratios) table.add_ratio(ratio);
  if (measurement.operations > 0)
    table.add_heading(
        fmt::format("[per operation, of {}]", report::with_commas(measurement.operations)));
  for (const Value& value : measurement.events) {
    if (measurement.operations > 0 && value.total && is_divisible(value))
      table.add_value(value, measurement.operations);
  }
  return join_parts({table.render(), pause_tables(measurement.gc, style),
                     metric_tables(measurement, style), phase_tables(measurement, style),
                     spawned_threads(measurement, style), report::notes_of(measurement, style)});
}

std::string to_table(const Summary& summary, TableStyle style) {
  const bool has_concurrent =
      std::any_of(summary.samples.begin(), summary.samples.end(), has_concurrent_work);
  SummaryTable table(style);
  auto details = sampled_details(summary.samples);
  for (const EventSummary& event : summary.events) {
    table.add_event(event, has_concurrent, summary.operations);
    table.add_details(event, details[event.name]);
  }
  if (summary.pauses.total_ns.max > 0) {
    table.add_heading("Pauses");
    table.add_row("sum", summary.pauses.total_ns, "ns");
    table.add_row("longest", summary.pauses.max_ns, "ns");
    table.add_row("median", summary.pauses.p50_ns, "ns");
    table.add_row("99th percentile", summary.pauses.p99_ns, "ns");
  }
  SplitTable ratios(has_concurrent, style);
  if (!summary.ratios.empty()) ratios.add_heading("[Mean ratios]");
  for (const Ratio& ratio : summary.ratios) ratios.add_ratio(ratio);
  const std::string passes =
      summary.passes > 1 ? fmt::format("Each sample took {} passes.\n", summary.passes) : "";
  return join_parts({table.render(), ratios.render(), passes, report::notes_of(summary, style)});
}

std::ostream& operator<<(std::ostream& out, const Measurement& measurement) {
  return write(out, to_table(measurement));
}
std::ostream& operator<<(std::ostream& out, const Summary& summary) {
  return write(out, to_table(summary));
}

}  // namespace perfsplit

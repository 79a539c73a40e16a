#include "report/detail_tables.hpp"

#include <fmt/format.h>

#include <utility>

#include "report/cells.hpp"
#include "stats/statistics.hpp"

namespace perfsplit::report {
namespace {

using Cells = std::vector<std::string>;

Grid make_grid(std::size_t figures, std::size_t figure_width, TableStyle style) {
  constexpr std::size_t label_width = 22;
  std::vector<std::size_t> widths(figures + 1, figure_width);
  widths[0] = label_width;
  return {std::move(widths), style};
}

std::string label(const std::string& name, TableStyle style) {
  return printable(name, style) + ":";
}
std::string title(const std::string& name, TableStyle style) {
  return "[" + printable(name, style) + "]";
}
std::string percent(double share, TableStyle style) {
  return format_figure(100 * share, "percent", style);
}

std::string pause_lengths(const GcFigures& gc, TableStyle style) {
  Grid grid = make_grid(6, 9, style);
  grid.add_heading({"[Pauses]", "Count", "Sum", "Mean", "Median", "99th", "Longest"});
  const auto time = [&](auto ns) { return format_figure(static_cast<double>(ns), "ns", style); };
  for (const auto& [name, kind] : gc.kinds) {
    if (kind.windows == 0) continue;
    grid.add_row({label(name, style), with_commas(kind.windows), time(kind.total_ns),
                  time(kind.mean_ns), time(kind.p50_ns), time(kind.p99_ns), time(kind.max_ns)});
  }
  return grid.render();
}

std::string costs_by_kind(const GcFigures& gc, TableStyle style) {
  Cells heading{"[In pauses, by kind]"};
  std::vector<const GcFigures::Kind*> kinds;
  for (const auto& [name, kind] : gc.kinds) {
    if (kind.events.empty()) continue;
    heading.push_back(printable(name, style));
    kinds.push_back(&kind);
  }
  // Past that, the table would be wider than any terminal.
  constexpr std::size_t most_shown = 16;
  if (kinds.size() < 2 || kinds.size() > most_shown) return "";
  Grid grid = make_grid(kinds.size(), 14, style);
  grid.add_heading(heading);
  for (const Value& event : kinds.front()->events) {
    Cells row{label(event.name, style)};
    bool has_cost = false;
    for (const GcFigures::Kind* kind : kinds) {
      const Value* value = find_exactly(kind->events, event.name);
      row.push_back(value != nullptr ? value_cell(*value, Column::total, 1, style) : "n/a");
      has_cost = has_cost || (value != nullptr && value->total > 0);
    }
    if (has_cost) grid.add_row(row);
  }
  return grid.render();
}

// At the powers of ten from 1 ms, and at the whole time.
std::string utilisation(const GcFigures& gc, TableStyle style) {
  Cells lengths{gc.log_cut ? "[Utilisation, in log]" : "[Utilisation]"};
  Cells minimum{"minimum (MMU):"};
  Cells bounded{"bounded (BMU):"};
  double decade = 1e6;
  for (const GcFigures::Utilisation& point : gc.mmu) {
    const auto length = static_cast<double>(point.window_ns);
    if (length != decade && &point != &gc.mmu.back()) continue;
    decade *= 10;
    lengths.push_back(format_figure(length, "ns", style));
    minimum.push_back(percent(point.mmu, style));
    bounded.push_back(percent(point.bmu, style));
  }
  if (gc.mmu.empty()) return "";
  Grid grid = make_grid(lengths.size() - 1, 9, style);
  for (const Cells* row : {&lengths, &minimum, &bounded}) {
    row == &lengths ? grid.add_heading(*row) : grid.add_row(*row);
  }
  return grid.render();
}

std::string rates(const Measurement& measurement, TableStyle style) {
  Grid grid = make_grid(1, 14, style);
  bool has_any = false;
  for (const Value& value : measurement.events) {
    if (!value.per_second) continue;
    if (!std::exchange(has_any, true)) grid.add_heading({"[Rates]", "Per second"});
    grid.add_row({label(value.name, style),
                  marked(value.status, format_figure(*value.per_second, value.unit, style))});
  }
  return grid.render();
}

std::string gauges(const Measurement& measurement, TableStyle style) {
  Grid grid = make_grid(5, 11, style);
  if (!measurement.gauges.empty())
    grid.add_heading({"[Gauges]", "Last", "Peak", "Mean", "Before GC", "After GC"});
  for (const Gauge& gauge : measurement.gauges) {
    const auto figure = [&](auto number) {
      return format_figure(static_cast<double>(number), gauge.unit, style);
    };
    const auto mean_of = [&](std::int64_t Gauge::AroundWindow::*level) -> std::string {
      double sum = 0;
      for (const Gauge::AroundWindow& window : gauge.windows)
        sum += static_cast<double>(window.*level);
      return gauge.windows.empty() ? "-" : figure(sum / static_cast<double>(gauge.windows.size()));
    };
    grid.add_row({label(gauge.name, style), figure(gauge.last), figure(gauge.peak),
                  figure(gauge.mean), mean_of(&Gauge::AroundWindow::before),
                  mean_of(&Gauge::AroundWindow::after)});
  }
  return grid.render();
}

std::string histograms(const Measurement& measurement, TableStyle style) {
  constexpr std::size_t most_shown = 16;
  Grid grid = make_grid(2, 14, style);
  for (const Histogram& histogram : measurement.histograms) {
    grid.add_heading({title(histogram.name, style), "Count", "Share"});
    const auto add = [&](const std::string& name, double count, double share) {
      grid.add_row(
          {label(name, style), format_figure(count, histogram.unit, style), percent(share, style)});
    };
    double rest = 0;
    double rest_share = 0;
    for (std::size_t place = 0; place < histogram.buckets.size(); ++place) {
      const Histogram::Bucket& bucket = histogram.buckets[place];
      if (place < most_shown) {
        add(bucket.name, static_cast<double>(bucket.count), bucket.share);
      } else {
        rest += static_cast<double>(bucket.count);
        rest_share += bucket.share;
      }
    }
    if (histogram.buckets.size() > most_shown)
      add(fmt::format("{} more", histogram.buckets.size() - most_shown), rest, rest_share);
  }
  return grid.render();
}

}  // namespace

std::string join_parts(std::initializer_list<std::string> parts) {
  std::string text;
  for (const std::string& part : parts) text += text.empty() || part.empty() ? part : "\n" + part;
  return text;
}

std::string pause_tables(const GcFigures& gc, TableStyle style) {
  if (gc.windows == 0 || gc.kinds.empty()) return "";
  return join_parts({pause_lengths(gc, style), costs_by_kind(gc, style), utilisation(gc, style)});
}

std::string metric_tables(const Measurement& measurement, TableStyle style) {
  return join_parts(
      {rates(measurement, style), gauges(measurement, style), histograms(measurement, style)});
}

std::string phase_tables(const Measurement& measurement, TableStyle style) {
  const std::vector<Column> columns = shown_columns(has_concurrent_work(measurement));
  std::map<std::string_view, std::vector<std::pair<const PhaseFigures*, const Value*>>> by_event;
  for (const PhaseFigures& phase : measurement.phases) {
    for (const Value& value : phase.events) by_event[value.name].emplace_back(&phase, &value);
  }
  Grid grid = make_grid(columns.size() + 1, 13, style);
  for (const Value& whole : measurement.events) {
    const double total = whole.number().value_or(0);
    if (total == 0 || !by_event.contains(whole.name)) continue;
    Cells heading{title(whole.name + " by phase", style)};
    for (const Column column : columns) heading.emplace_back(title_of(column));
    heading.emplace_back("Share");
    grid.add_heading(heading);
    for (const auto& [phase, value] : by_event[whole.name]) {
      Cells row{label(phase->name, style)};
      for (const Column column : columns) row.push_back(value_cell(*value, column, 1, style));
      const std::optional<double> part = whole.fractional ? std::nullopt : value->number();
      row.push_back(part ? marked(value->status, percent(*part / total, style)) : "-");
      grid.add_row(row);
    }
  }
  return grid.render();
}

std::map<std::string, std::vector<SampledFigure>> sampled_details(
    const std::vector<Measurement>& samples) {
  struct Series {
    std::vector<long double> figures;
    Status status = Status::exact;
  };
  using Key = std::pair<std::string, std::string>;
  std::map<Key, Series> all;
  std::vector<Key> order;
  const auto add = [&](const Key& key, std::optional<double> figure, Status status) {
    if (!figure) return;
    Series& series = all[key];
    if (series.figures.empty()) order.push_back(key);
    series.figures.push_back(*figure);
    series.status = std::max(series.status, status);
  };
  for (const Measurement& sample : samples) {
    for (const Value& value : sample.events)
      add({value.name, "per second"}, value.per_second, value.status);
    for (const Gauge& gauge : sample.gauges) {
      add({gauge.name, "peak"}, static_cast<double>(gauge.peak), Status::exact);
      add({gauge.name, "mean"}, gauge.mean, Status::exact);
    }
    for (const PhaseFigures& phase : sample.phases) {
      for (const Value& value : phase.events)
        add({value.name, "in " + phase.name}, value.number(), value.status);
    }
  }
  std::map<std::string, std::vector<SampledFigure>> details;
  for (const Key& key : order) {
    const Series& series = all[key];
    const Statistics statistics = stats::describe(series.figures);
    if (series.figures.size() == samples.size() && statistics.max != 0)
      details[key.first].push_back({key.second, statistics, series.status});
  }
  return details;
}

}  // namespace perfsplit::report

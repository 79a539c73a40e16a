#include "report/sheets.hpp"

#include <fmt/format.h>

#include <cmath>
#include <sstream>
#include <utility>

#include "report/cells.hpp"
#include "report/html.hpp"
#include "report/notes.hpp"
#include "report/words.hpp"

namespace perfsplit::report {
namespace {

using Cells = std::vector<std::string>;

constexpr TableStyle sheet_style = TableStyle::unicode;
constexpr std::size_t most_listed = 100;

template <class Number>
std::string figure(Number number, std::string_view unit) {
  return format_figure(static_cast<double>(number), unit, sheet_style);
}

template <class Number>
std::string figure(const std::optional<Number>& number, std::string_view unit) {
  return number ? figure(*number, unit) : "n/a";
}

std::string percentage(std::optional<double> part, std::optional<double> whole, Status status) {
  return part && whole > 0 ? marked(status, figure(100 * *part / whole.value_or(1), "percent"))
                           : "-";
}

// Rows of names, then a cell for each column of the split.
class SplitSheet {
 public:
  SplitSheet(Cells names, bool has_concurrent) : columns_(shown_columns(has_concurrent)) {
    sheet.name_columns = names.size();
    sheet.heading = with_cells(std::move(names), title_of);
  }

  Cells& add(Cells names, const Value& value, std::int64_t operations = 1) {
    return sheet.rows.emplace_back(with_cells(std::move(names), [&](Column column) {
      return value_cell(value, column, operations, sheet_style);
    }));
  }
  Cells& add(const Ratio& ratio) {
    return sheet.rows.emplace_back(with_cells(
        {ratio.label}, [&](Column column) { return ratio_cell(ratio, column, sheet_style); }));
  }

  Sheet sheet;

 private:
  template <class CellOf>
  [[nodiscard]] Cells with_cells(Cells cells, CellOf cell_of) const {
    for (const Column column : columns_) cells.emplace_back(cell_of(column));
    return cells;
  }

  std::vector<Column> columns_;
};

std::string gc_share(const Value& value) {
  return value.fractional
             ? "-"
             : percentage(value.number(Column::gc), value.number(), value.split_status);
}

std::map<std::string_view, const Value*> by_name(const std::vector<Value>& values) {
  std::map<std::string_view, const Value*> named;
  for (const Value& value : values) named.emplace(value.name, &value);
  return named;
}

// A part's total, and its share of the whole run's.
std::string share_of_run(const Value& part, Column of_run,
                         const std::map<std::string_view, const Value*>& totals) {
  const auto whole = totals.find(part.name);
  if (whole == totals.end() || part.fractional) return "-";
  return percentage(part.number(), whole->second->number(of_run),
                    std::max(part.status, status_in(*whole->second, of_run)));
}

void add_remainder(Sheet& sheet, std::size_t count) {
  if (count <= most_listed) return;
  sheet.rows.emplace_back(sheet.heading.size()).front() =
      fmt::format("and {} more, which the CSV lists", count - most_listed);
}

Cells statistics_cells(Cells cells, const Statistics& statistics, std::string_view unit,
                       Status status, double divisor = 1) {
  for (const double number : {statistics.min, statistics.median, statistics.mean, statistics.max})
    cells.push_back(marked(status, figure(number / divisor, unit)));
  cells.push_back(percentage(statistics.stddev, std::abs(statistics.mean), status));
  return cells;
}

void add_statistics(Sheet& sheet, const EventSummary& event, bool has_concurrent,
                    std::int64_t operations) {
  const auto add = [&](Column column) {
    Cells cells{column == Column::total ? event.label : "", title_of(column)};
    const std::optional<Statistics>& statistics = event.in(column);
    if (statistics)
      cells = statistics_cells(std::move(cells), *statistics, event.unit, status_in(event, column));
    cells.resize(sheet.heading.size(), absent_mark(event, column));
    sheet.rows.push_back(std::move(cells));
  };
  add(Column::total);
  if (!event.total) return;
  for (const Column column : shown_columns(has_concurrent)) {
    if (column != Column::total && !has_total_only(event)) add(stand_in(event, column));
  }
  if (operations > 0 && is_divisible(event)) {
    sheet.rows.push_back(statistics_cells({"", "Total per operation"}, *event.total, event.unit,
                                          event.status, static_cast<double>(operations)));
  }
}

bool has_concurrent_samples(const Summary& summary) {
  return std::any_of(summary.samples.begin(), summary.samples.end(), has_concurrent_work);
}

template <class Span>
std::int64_t count_unsound(const std::vector<Span>& log) {
  return std::count_if(log.begin(), log.end(), [](const Span& span) { return !is_sound(span); });
}

}  // namespace

Sheet events_sheet(const Measurement& run) {
  SplitSheet table({"Event"}, has_concurrent_work(run));
  const bool has_rates = std::any_of(run.events.begin(), run.events.end(),
                                     [](const Value& value) { return value.per_second; });
  table.sheet.heading.emplace_back("GC share");
  if (has_rates) table.sheet.heading.emplace_back("Per second");
  for (const Value& value : run.events) {
    Cells& row = table.add({value.label}, value);
    row.push_back(gc_share(value));
    if (value.per_second) row.push_back(marked(value.status, figure(value.per_second, value.unit)));
  }
  for (const Ratio& ratio : run.ratios) table.add(ratio);
  for (Cells& row : table.sheet.rows) row.resize(table.sheet.heading.size(), "-");
  return table.sheet;
}

Sheet per_operation_sheet(const Measurement& run) {
  SplitSheet table({"Per operation, of " + with_commas(run.operations)}, has_concurrent_work(run));
  for (const Value& value : run.events) {
    if (run.operations > 0 && value.total && is_divisible(value))
      table.add({value.label}, value, run.operations);
  }
  return table.sheet;
}

Sheet statistics_sheet(const Summary& summary) {
  Sheet sheet{{"Event", "Part", "Min", "Median", "Mean", "Max", "Stddev"}, {}, 2};
  const bool has_concurrent = has_concurrent_samples(summary);
  for (const EventSummary& event : summary.events)
    add_statistics(sheet, event, has_concurrent, summary.operations);
  const Summary::Pauses& pauses = summary.pauses;
  if (pauses.total_ns.max <= 0) return sheet;
  const bool was_cut = std::any_of(summary.samples.begin(), summary.samples.end(),
                                   [](const Measurement& run) { return run.gc.log_cut; });
  const Status ranks = was_cut ? Status::estimated : Status::exact;
  sheet.rows.push_back(statistics_cells({"Pauses", "Sum"}, pauses.total_ns, "ns", Status::exact));
  sheet.rows.push_back(statistics_cells({"", "Longest"}, pauses.max_ns, "ns", Status::exact));
  sheet.rows.push_back(statistics_cells({"", "Median"}, pauses.p50_ns, "ns", ranks));
  sheet.rows.push_back(statistics_cells({"", "99th percentile"}, pauses.p99_ns, "ns", ranks));
  return sheet;
}

Sheet ratios_sheet(const Summary& summary) {
  SplitSheet table({"Mean ratio"}, has_concurrent_samples(summary));
  for (const Ratio& ratio : summary.ratios) table.add(ratio);
  return table.sheet;
}

Sheet pauses_sheet(const Measurement& run) {
  Sheet sheet{{"Kind", "Collections", "Pauses", "Sum", "Mean", "p50", "p90", "p99", "Longest"}, {}};
  const GcFigures& gc = run.gc;
  const auto rank = [&](std::int64_t ns) {
    return marked(gc.log_cut ? Status::estimated : Status::exact, figure(ns, "ns"));
  };
  const auto mean = [](std::int64_t total_ns, std::int64_t count) {
    return figure(static_cast<double>(total_ns) / static_cast<double>(count), "ns");
  };
  for (const auto& [name, kind] : gc.kinds) {
    if (kind.windows <= 0) continue;
    // Results of the first release have no percentiles by kind.
    const auto kind_rank = [&, known = kind.mean_ns > 0](std::int64_t ns) {
      return known ? rank(ns) : "n/a";
    };
    sheet.rows.push_back({name, with_commas(kind.collections), with_commas(kind.windows),
                          figure(kind.total_ns, "ns"), mean(kind.total_ns, kind.windows),
                          kind_rank(kind.p50_ns), kind_rank(kind.p90_ns), kind_rank(kind.p99_ns),
                          figure(kind.max_ns, "ns")});
  }
  if (gc.windows > 0) {
    sheet.rows.push_back({"All kinds", with_commas(gc.collections), with_commas(gc.windows),
                          figure(gc.pauses.total_ns, "ns"), mean(gc.pauses.total_ns, gc.windows),
                          rank(gc.pauses.p50_ns), "-", rank(gc.pauses.p99_ns),
                          figure(gc.pauses.max_ns, "ns")});
  }
  if (const GcFigures::Safepoints& wait = gc.time_to_safepoint; wait.count > 0) {
    sheet.rows.push_back({"Time to safepoint", "-", with_commas(wait.count),
                          figure(wait.total_ns, "ns"), mean(wait.total_ns, wait.count), "-", "-",
                          "-", figure(wait.max_ns, "ns")});
  }
  return sheet;
}

Sheet kind_costs_sheet(const Measurement& run) {
  Sheet sheet{{"Kind", "Event", "In its pauses", "Share of all pauses"}, {}, 2};
  const auto totals = by_name(run.events);
  for (const auto& [name, kind] : run.gc.kinds) {
    for (const Value& value : kind.events) {
      sheet.rows.push_back({&value == &kind.events.front() ? name : "", value.label,
                            value_cell(value, Column::total, 1, sheet_style),
                            share_of_run(value, Column::gc_pause, totals)});
    }
  }
  return sheet;
}

Sheet utilisation_sheet(const Measurement& run) {
  Sheet sheet{{"Window", "MMU", "BMU"}, {}};
  const Status status = run.gc.log_cut ? Status::estimated : Status::exact;
  for (const GcFigures::Utilisation& point : run.gc.mmu) {
    sheet.rows.push_back({figure(point.window_ns, "ns"), percentage(point.mmu, 1, status),
                          percentage(point.bmu, 1, status)});
  }
  return sheet;
}

Sheet phases_sheet(const Measurement& run) {
  SplitSheet table({"Phase", "Event"}, has_concurrent_work(run));
  table.sheet.heading.emplace_back("Share of run");
  const auto totals = by_name(run.events);
  for (const PhaseFigures& phase : run.phases) {
    std::string name = fmt::format("{} (×{})", phase.name, with_commas(phase.count));
    for (const Value& value : phase.events) {
      table.add({std::exchange(name, ""), value.label}, value)
          .push_back(share_of_run(value, Column::total, totals));
    }
    if (phase.events.empty())
      table.sheet.rows.emplace_back(table.sheet.heading.size(), "-").front() = name;
  }
  return table.sheet;
}

Sheet gauges_sheet(const Measurement& run) {
  Sheet sheet{{"Gauge", "Last", "Peak", "Mean", "Mean before a pause", "Mean after"}, {}};
  for (const Gauge& gauge : run.gauges) {
    const auto mean = [&](std::int64_t Gauge::AroundWindow::*level) -> std::string {
      double sum = 0;
      for (const Gauge::AroundWindow& window : gauge.windows)
        sum += static_cast<double>(window.*level);
      if (gauge.windows.empty()) return "-";
      return marked(run.gc.log_cut ? Status::estimated : Status::exact,
                    figure(sum / static_cast<double>(gauge.windows.size()), gauge.unit));
    };
    sheet.rows.push_back({gauge.name, figure(gauge.last, gauge.unit),
                          figure(gauge.peak, gauge.unit), figure(gauge.mean, gauge.unit),
                          mean(&Gauge::AroundWindow::before), mean(&Gauge::AroundWindow::after)});
  }
  return sheet;
}

Sheet histograms_sheet(const Measurement& run) {
  Sheet sheet{{"Histogram", "Bucket", "Count", "Share"}, {}, 2};
  for (const Histogram& histogram : run.histograms) {
    const std::size_t shown = std::min(histogram.buckets.size(), most_listed);
    for (const Histogram::Bucket& bucket : std::span(histogram.buckets).first(shown)) {
      sheet.rows.push_back({&bucket == &histogram.buckets.front() ? histogram.name : "",
                            bucket.name, figure(bucket.count, histogram.unit),
                            percentage(bucket.share, 1, Status::exact)});
    }
    add_remainder(sheet, histogram.buckets.size());
  }
  return sheet;
}

Sheet threads_sheet(const Measurement& run) {
  Sheet sheet{{"Thread", "Role", "Id", "Lived", "CPU time", "CPU usage"}, {}, 2};
  for (const ThreadFigures& thread :
       std::span(run.threads).first(std::min(run.threads.size(), most_listed))) {
    sheet.rows.push_back({thread.name, word_for(thread.role), std::to_string(thread.tid),
                          figure(thread.real_ns, "ns"), figure(thread.cpu_ns, "ns"),
                          percentage(thread.cpu_ns, thread.real_ns, Status::exact)});
  }
  add_remainder(sheet, run.threads.size());
  return sheet;
}

std::vector<std::string> notes_list(const Result& result) {
  std::istringstream lines(
      std::visit([](const auto& either) { return notes_of(either, sheet_style); }, result));
  std::vector<std::string> notes;
  constexpr std::string_view prefix = "note: ";
  for (std::string line; std::getline(lines, line);)
    notes.push_back(line.substr(line.starts_with(prefix) ? prefix.size() : 0));
  return notes;
}

std::span<const Measurement> runs_of(const Result& result) {
  if (const auto* summary = std::get_if<Summary>(&result)) return summary->samples;
  return {&std::get<Measurement>(result), 1};
}

const Measurement* typical_run(const Result& result) {
  std::vector<std::pair<std::int64_t, const Measurement*>> by_length;
  for (const Measurement& run : runs_of(result)) by_length.emplace_back(duration_of(run), &run);
  std::sort(by_length.begin(), by_length.end());
  return by_length.empty() ? nullptr : by_length[(by_length.size() - 1) / 2].second;
}

std::string typical_run_note(const Result& result) {
  const std::span<const Measurement> runs = runs_of(result);
  if (std::holds_alternative<Measurement>(result) || runs.empty()) return "";
  return fmt::format("What follows is sample {} of {}, the one of median length.",
                     typical_run(result) - runs.data() + 1, runs.size());
}

std::int64_t duration_of(const Measurement& run) {
  if (run.duration_ns > 0) return run.duration_ns;
  const Value* real = find_exactly(run.events, "real-time");
  return std::max<std::int64_t>(real != nullptr ? real->total.value_or(0) : 0, 0);
}

std::vector<std::string> log_notes(const Measurement& run) {
  std::vector<std::string> notes;
  if (run.gc.log_cut) {
    notes.push_back(fmt::format("The pause log was cut: it holds {} of {} pauses.",
                                with_commas(std::ssize(run.gc.log)), with_commas(run.gc.windows)));
  }
  std::int64_t unsound = count_unsound(run.gc.log);
  bool phase_was_cut = false;
  for (const Gauge& gauge : run.gauges) unsound += count_unsound(gauge.windows);
  for (const PhaseFigures& phase : run.phases) {
    unsound += count_unsound(phase.log);
    phase_was_cut = phase_was_cut || phase.log_cut;
  }
  if (phase_was_cut) notes.emplace_back("The log of phases was cut.");
  if (unsound > 0) {
    notes.push_back(
        fmt::format("Logged spans that start before 0 or end before they start are "
                    "left out: {}.",
                    with_commas(unsound)));
  }
  return notes;
}

std::string to_markdown(const Result& result) {
  std::string text;
  const auto add = [&](const char* heading, const std::string& body) {
    if (!body.empty())
      text += fmt::format("{}## {}\n\n{}", text.empty() ? "" : "\n", heading, body);
  };
  const auto add_sheet = [&](const char* heading, const Sheet& sheet) {
    add(heading, markdown_table(sheet));
  };
  const Measurement* run = typical_run(result);
  if (const auto* summary = std::get_if<Summary>(&result)) {
    add_sheet("Events", statistics_sheet(*summary));
    add_sheet("Ratios", ratios_sheet(*summary));
  } else {
    add_sheet("Events", events_sheet(*run));
    add_sheet("Per operation", per_operation_sheet(*run));
  }
  std::string notes;
  for (const std::string& note : notes_list(result)) notes += "- " + markdown_text(note) + "\n";
  add("Notes", notes);
  if (run == nullptr) return text;
  if (const std::string note = typical_run_note(result); !note.empty()) text += "\n" + note + "\n";
  for (const std::string& note : log_notes(*run)) text += "\n" + note + "\n";
  add_sheet("Pauses", pauses_sheet(*run));
  add_sheet("Cost by kind", kind_costs_sheet(*run));
  add_sheet("Mutator utilisation", utilisation_sheet(*run));
  add_sheet("Phases", phases_sheet(*run));
  add_sheet("Gauges", gauges_sheet(*run));
  add_sheet("Histograms", histograms_sheet(*run));
  add_sheet("Threads", threads_sheet(*run));
  return text;
}

}  // namespace perfsplit::report

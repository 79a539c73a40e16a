#include "session/windows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "events/names.hpp"
#include "stats/statistics.hpp"

namespace perfsplit::session {
namespace {

using hooks::CutWindow;
using hooks::Ledger;

const hooks::Collector& collector_of(int kind_slot) {
  return hooks::collectors()[kind_slot / PERFSPLIT_MAX_KINDS];
}
std::uint32_t reach_of(const hooks::Collector& collector) {
  return hooks::Window{collector.handle.window}.reach();
}
std::string kind_name(int kind_slot) {
  return collector_of(kind_slot).kinds[kind_slot % PERFSPLIT_MAX_KINDS].data();
}

std::span<const CutWindow> cut_windows(const Ledger& ledger) {
  return {ledger.closing.cut.data(), static_cast<std::size_t>(ledger.closing.cut_count)};
}

hooks::KindFigures with_cut_windows(const Ledger& ledger, int kind_slot) {
  hooks::KindFigures kind = ledger.closing.kinds[kind_slot];
  for (const CutWindow& window : cut_windows(ledger)) {
    if (window.kind_slot != kind_slot) continue;
    ++kind.windows;
    kind.total_ns += window.end_ns - window.start_ns;
    kind.max_ns = std::max(kind.max_ns, window.end_ns - window.start_ns);
  }
  return kind;
}

void cross_check(const Ledger& ledger, const GcFigures::Collector& collector, Windows& windows) {
  // A thread's session sees only its own windows, and one at an edge may or may not be in the
  // runtime's count.
  if (!collector.own_collections) return;
  const std::int64_t missed = *collector.own_collections - collector.collections;
  const bool partial_view = !ledger.layout.whole_process && collector.reach != Reach::world &&
                            hooks::other_threads_have_hooked();
  if ((missed > 0 && partial_view) ||
      std::abs(missed) <= ledger.tally.stray + ledger.closing.cut_count)
    return;
  windows.warnings.push_back(
      fmt::format("cross-check failed: {} counted {} collections itself, and its hooks showed {}",
                  collector.name, *collector.own_collections, collector.collections));
}

void add_collector(const Ledger& ledger, int number, Windows& windows) {
  const hooks::Collector& source = hooks::collectors()[number];
  GcFigures& figures = windows.figures;
  GcFigures::Collector collector{
      source.name.data(), static_cast<Reach>(reach_of(source)), 0, {}, {}};
  for (int slot = number * PERFSPLIT_MAX_KINDS; slot < (number + 1) * PERFSPLIT_MAX_KINDS; ++slot) {
    const hooks::KindFigures tally = with_cut_windows(ledger, slot);
    const std::int64_t collections =
        source.marks_cycles
            ? ledger.tally.kinds[slot].cycles
            : std::max<std::int64_t>(0, tally.windows - ledger.tally.abandoned[slot]);
    if (tally.windows == 0 && collections == 0) continue;
    GcFigures::Kind& kind = figures.kinds[kind_name(slot)];
    kind.collections += collections;
    kind.windows += tally.windows;
    kind.total_ns += tally.total_ns;
    kind.max_ns = std::max(kind.max_ns, tally.max_ns);
    collector.collections += collections;
    figures.windows += tally.windows;
    figures.pauses.total_ns += tally.total_ns;
    figures.pauses.max_ns = std::max(figures.pauses.max_ns, tally.max_ns);
    windows.whole[reach_of(source)] += ledger.closing.kinds[slot].windows;
    windows.all[reach_of(source)] += tally.windows;
  }
  figures.collections += collector.collections;
  if (const hooks::CrossCheck& check = ledger.closing.cross_checks[number]; check.available) {
    collector.own_collections = static_cast<std::int64_t>(check.count);
  }
  cross_check(ledger, collector, windows);
  for (const char* text : source.blind_spots) {
    if (text == nullptr) break;
    collector.blind_spots.emplace_back(text);
    windows.warnings.push_back(fmt::format("blind spot of {}: {}", collector.name, text));
  }
  figures.collectors.push_back(std::move(collector));
}

void read_log(const Ledger& ledger, Windows& windows) {
  const hooks::Closing& closing = ledger.closing;
  std::vector<CutWindow> lines;
  for (std::int64_t line = 0;
       line < std::min<std::int64_t>(ledger.tally.logged, hooks::log_capacity); ++line) {
    const hooks::LoggedWindow& logged = ledger.tally.log[line];
    if (const std::int64_t end_ns = logged.end_ns.load(std::memory_order_acquire)) {
      lines.push_back({static_cast<int>(logged.kind_slot),
                       std::min<std::int64_t>(logged.start_ns, closing.stop_ns),
                       std::min(end_ns, closing.stop_ns)});
    }
  }
  // A hook that was caught by the stop may have logged its window already.
  const auto logged_lines = std::ssize(lines);
  for (const CutWindow& window : cut_windows(ledger)) {
    const auto is_same = [&](const CutWindow& line) {
      return line.start_ns == window.start_ns && line.end_ns == window.end_ns;
    };
    if (std::ssize(lines) < hooks::log_capacity &&
        std::none_of(lines.begin(), lines.begin() + logged_lines, is_same))
      lines.push_back(window);
  }
  lines.resize(std::min<std::size_t>(lines.size(), windows.figures.windows));
  std::stable_sort(lines.begin(), lines.end(), [](const CutWindow& left, const CutWindow& right) {
    return left.start_ns < right.start_ns;
  });
  for (const CutWindow& line : lines) {
    windows.figures.log.push_back({line.start_ns - closing.start_ns, line.end_ns - closing.start_ns,
                                   kind_name(line.kind_slot), 0});
    if (reach_of(collector_of(line.kind_slot)) == PERFSPLIT_REACH_WORLD)
      windows.world.emplace_back(line.start_ns, line.end_ns);
  }
  windows.figures.log_cut = windows.figures.windows > hooks::log_capacity;
}

std::int64_t pause_percentile(const Ledger& ledger, const GcFigures& figures, int percent) {
  if (figures.log.empty()) return 0;
  if (!figures.log_cut) {
    std::vector<std::int64_t> lengths;
    lengths.reserve(figures.log.size());
    for (const GcFigures::Window& window : figures.log)
      lengths.push_back(window.end_ns - window.start_ns);
    const auto place = lengths.begin() + stats::nearest_rank(std::ssize(lengths), percent) - 1;
    std::nth_element(lengths.begin(), place, lengths.end());
    return *place;
  }
  std::vector<std::int64_t> counts(ledger.tally.lengths.begin(), ledger.tally.lengths.end());
  for (const GcFigures::Window& window : figures.log)
    ++counts[hooks::histogram::bucket_of(window.end_ns - window.start_ns)];
  // Cut windows come last, and are in the log while it has room.
  for (const CutWindow& window : cut_windows(ledger).last(std::min<std::size_t>(
           ledger.closing.cut_count, figures.windows - hooks::log_capacity))) {
    ++counts[hooks::histogram::bucket_of(window.end_ns - window.start_ns)];
  }
  std::int64_t rank = stats::nearest_rank(figures.windows, percent);
  for (int bucket = 0; bucket < hooks::histogram::buckets; ++bucket) {
    rank -= counts[bucket];
    if (rank <= 0) return std::min(hooks::histogram::middle_of(bucket), figures.pauses.max_ns);
  }
  return figures.pauses.max_ns;
}

}  // namespace

bool Windows::has_world_edge_in(std::int64_t from_ns, std::int64_t to_ns) const {
  const auto inside = [&](std::int64_t ns) { return ns >= from_ns && ns <= to_ns; };
  return std::ssize(world) < all[PERFSPLIT_REACH_WORLD] ||
         std::any_of(world.begin(), world.end(), [&](const auto& window) {
           return inside(window.first) || inside(window.second);
         });
}

bool Windows::is_world_stopped_at(std::int64_t ns) const {
  return std::any_of(world.begin(), world.end(),
                     [&](const auto& window) { return ns >= window.first && ns <= window.second; });
}

Windows read_windows(const Ledger& ledger) {
  Windows windows;
  GcFigures& figures = windows.figures;
  for (int number = 0; number < std::ssize(hooks::collectors()); ++number) {
    const hooks::Collector& collector = hooks::collectors()[number];
    const bool took_part =
        collector.registered || collector.unregistered_ns >= ledger.closing.start_ns;
    if (took_part && collector.registered_ns <= ledger.closing.stop_ns)
      add_collector(ledger, number, windows);
  }
  read_log(ledger, windows);
  figures.pauses.p50_ns = pause_percentile(ledger, figures, 50);
  figures.pauses.p99_ns = pause_percentile(ledger, figures, 99);
  const hooks::Tally& tally = ledger.tally;
  figures.unmatched_hooks = tally.unmatched;
  figures.time_to_safepoint = {tally.safepoints, tally.safepoint_total_ns, tally.safepoint_max_ns};
  if (figures.unmatched_hooks > 0) {
    windows.warnings.emplace_back(
        "unmatched hooks: a window ended that had not begun, or its thread exited inside it");
  }
  if (figures.log_cut) {
    windows.warnings.push_back(fmt::format(
        "the pause log was cut after {} windows; totals are exact, and percentiles within 1%",
        hooks::log_capacity));
  }
  return windows;
}

}  // namespace perfsplit::session

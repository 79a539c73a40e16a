#include "stats/lower_bound.hpp"

#include <algorithm>

namespace perfsplit::stats {
namespace {

// A rate's parts do not add up to its total.
bool is_rate(const EventSummary& event) {
  return event.unit == "percent" || event.unit == "per second";
}

std::optional<double> distilled(const EventSummary& event) {
  if (is_rate(event) || !event.total || !event.gc) return std::nullopt;
  // total - gc is the non-GC part, whose own mean is exactly 0 when every sample's is.
  return event.mutator ? event.mutator->mean : event.total->mean - event.gc->mean;
}

std::string why_not_distilled(const EventSummary& event) {
  if (!event.total) return event.reason.empty() ? "it was not counted" : event.reason;
  if (is_rate(event)) return "it is a rate, and not a cost";
  return event.split_reason.empty() ? "it has no split" : event.split_reason;
}

}  // namespace

std::map<std::string, LowerBound> lower_bounds(const std::map<std::string, EventSummary>& configs) {
  LowerBound shared;
  std::string estimate;
  for (const auto& [config, event] : configs) {
    const std::optional<double> cost = distilled(event);
    if (!cost) continue;
    if (!shared.baseline || cost < shared.baseline) {
      shared.baseline = cost;
      shared.baseline_config = config;
    }
  }
  if (shared.baseline) {
    const EventSummary& least = configs.at(shared.baseline_config);
    if (std::max(least.status, least.split_status) != Status::exact)
      estimate = "the baseline is an estimate: " + least.split_reason;
  }
  std::map<std::string, LowerBound> bounds;
  for (const auto& [config, event] : configs) {
    LowerBound& bound = bounds[config] = shared;
    if (!event.total || !distilled(event)) {
      bound.reason = why_not_distilled(event);
    } else if (!shared.baseline || *shared.baseline <= 0) {
      bound.reason = "the baseline is zero";
    } else {
      bound.overhead = (event.total->mean - *shared.baseline) / *shared.baseline;
      bound.reason = event.status == Status::exact ? estimate : "the total is an estimate";
      bound.status = bound.reason.empty() ? Status::exact : Status::estimated;
    }
  }
  return bounds;
}

}  // namespace perfsplit::stats

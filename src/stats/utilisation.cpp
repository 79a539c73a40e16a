#include "stats/utilisation.hpp"

#include <algorithm>

#include "stats/statistics.hpp"

namespace perfsplit::stats {
namespace {

double unpaused_share(std::int64_t paused, std::int64_t length) {
  return static_cast<double>(length - paused) / static_cast<double>(length);
}

}  // namespace

PauseTimeline::PauseTimeline(std::vector<Interval> pauses, std::int64_t duration)
    : duration_(duration) {
  std::sort(pauses.begin(), pauses.end(),
            [](const Interval& left, const Interval& right) { return left.start < right.start; });
  for (Interval pause : pauses) {
    pause = {std::max<std::int64_t>(pause.start, 0), std::min(pause.end, duration)};
    if (pause.start >= pause.end) continue;
    if (pauses_.empty() || pause.start > pauses_.back().end) pauses_.push_back(pause);
    pauses_.back().end = std::max(pauses_.back().end, pause.end);
  }
  for (const Interval& pause : pauses_)
    paused_before_.push_back(paused_before_.back() + (pause.end - pause.start));
}

// A span can slide, losing nothing, until it starts with a pause or ends with the time.
std::int64_t PauseTimeline::most_paused(std::int64_t length) const {
  const auto paused_until = [this](std::int64_t time, std::size_t& next) {
    while (next < pauses_.size() && pauses_[next].end <= time) ++next;
    const std::int64_t part = next < pauses_.size() ? time - pauses_[next].start : 0;
    return paused_before_[next] + std::max<std::int64_t>(part, 0);
  };
  std::int64_t most = 0;
  std::size_t at_start = 0;
  std::size_t at_end = 0;
  for (const Interval& pause : pauses_) {
    const std::int64_t start = std::min(pause.start, duration_ - length);
    most = std::max(most, paused_until(start + length, at_end) - paused_until(start, at_start));
  }
  return most;
}

double PauseTimeline::minimum(std::int64_t length) const {
  return unpaused_share(most_paused(length), length);
}

// A longer span that is worse runs from the start of a pause to the end of one. Dinkelbach's method
// finds the worst in a few rounds: each takes the span that most exceeds the density found so far.
double PauseTimeline::bounded(std::int64_t length) const {
  std::int64_t paused = most_paused(length);
  std::int64_t span = length;
  for (Product gain = 1; gain > 0;) {
    const auto excess = [paused, span](std::int64_t paused_time, std::int64_t time) {
      return Product{paused_time} * span - Product{paused} * time;
    };
    const auto excess_before = [&](std::size_t pause) {
      return excess(paused_before_[pause], pauses_[pause].start);
    };
    gain = 0;
    std::size_t first = 0;
    std::size_t far_enough = 0;
    for (std::size_t last = 0; last < pauses_.size(); ++last) {
      for (; far_enough <= last && pauses_[last].end - pauses_[far_enough].start >= length;
           ++far_enough) {
        if (excess_before(far_enough) < excess_before(first)) first = far_enough;
      }
      const Product more =
          excess(paused_before_[last + 1], pauses_[last].end) - excess_before(first);
      if (far_enough == 0 || more <= gain) continue;
      gain = more;
      paused = paused_before_[last + 1] - paused_before_[first];
      span = pauses_[last].end - pauses_[first].start;
    }
  }
  return unpaused_share(paused, span);
}

}  // namespace perfsplit::stats

// Minimum and bounded mutator utilisation. Pure arithmetic.
#pragma once

#include <cstdint>
#include <vector>

namespace perfsplit::stats {

struct Interval {
  std::int64_t start = 0;
  std::int64_t end = 0;
};

// The pauses of the time from 0 to `duration`. Each query takes time linear in their number.
class PauseTimeline {
 public:
  // They may overlap, and come in any order. What lies outside the time is cut off.
  PauseTimeline(std::vector<Interval> pauses, std::int64_t duration);

  // The length of their union.
  [[nodiscard]] std::int64_t paused() const { return paused_before_.back(); }
  // The least unpaused share of any span of this length, from 1 to the duration.
  [[nodiscard]] double minimum(std::int64_t length) const;
  // The same, of any span at least this long.
  [[nodiscard]] double bounded(std::int64_t length) const;

 private:
  [[nodiscard]] std::int64_t most_paused(std::int64_t length) const;

  std::vector<Interval> pauses_;  // apart and in order
  std::vector<std::int64_t> paused_before_{0};
  std::int64_t duration_;
};

}  // namespace perfsplit::stats

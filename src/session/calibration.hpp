// The instrument's own cost, found by rehearsing.
#pragma once

#include <functional>

#include "hooks/ledger.hpp"
#include "session/books.hpp"
#include "session/windows.hpp"

namespace perfsplit::session {

class Calibration {
 public:
  using Body = void (*)(perfsplit_collector*);
  // Both run a region and return the starting thread's books.
  struct Stage {
    // An empty region, through the same entry points as the user's.
    std::function<Books()> run_empty;
    // A region that calls `body` with a collector which only this session sees.
    std::function<Books(perfsplit_reach, Body body)> run_body;
  };

  Calibration(const Plan& plan, const Stage& stage);

  // Books with the cost of a region in the mutator's column, that inside a window in the pause's,
  // and that around a window in the concurrent one. Evaluating an event over them gives its
  // Overhead.
  [[nodiscard]] Books costs(const Windows& windows) const;

  void subtract(const hooks::Ledger& ledger, const Windows& windows, bool from_counters,
                Books& books) const;

 private:
  Books narrow_;  // reach THREAD or HELPERS
  Books world_;
};

}  // namespace perfsplit::session

// What a name resolves to: how the event is counted.
#pragma once

#include <string>
#include <vector>

#include "counters/layout.hpp"
#include "events/formula.hpp"
#include "perfsplit/events.hpp"

namespace perfsplit::events {

// One count of the kernel's. On a hybrid CPU it is the sum of an event for each type of core.
using Term = std::vector<counters::Encoding>;

enum class Method {
  none,  // known, but it cannot be counted here
  real_time,
  software,  // the sum of some software channels
  user_time,
  system_time,
  cpu_usage,
  gc_count,
  peak_rss,
  counters,
  papi_component,
  metric
};

struct Recipe {
  Event event;  // `available` only says that nothing has ruled it out yet
  Method method = Method::none;
  unsigned software = 0;  // the channels that it needs
  std::vector<Term> terms;
  Formula formula;
  std::string papi_name;
  std::string metric;

  // Whether it is made from a ledger's channels, and so has a value for each thread.
  [[nodiscard]] bool is_in_ledger() const {
    return method != Method::gc_count && method != Method::peak_rss &&
           method != Method::papi_component && method != Method::metric;
  }

  void refuse(std::string reason) {
    method = Method::none;
    terms.clear();
    event.available = false;
    event.reason = std::move(reason);
  }
};

// scale * (a weighted sum of events) / (another).
struct RatioRecipe {
  struct Part {
    std::string event;
    double weight = 1;
  };
  std::string name;
  std::string label;
  std::vector<Part> dividend;
  std::vector<Part> divisor;
  double scale = 1;  // 100 makes it a percentage
};

}  // namespace perfsplit::events

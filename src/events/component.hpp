// Counting the events of PAPI's other components, through PAPI, at a session's edges.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace perfsplit::events {

class ComponentCounters {
 public:
  struct Count {
    std::optional<std::int64_t> value;
    std::string reason;  // if there is none
  };

  // Starts counting. PAPI lets one set of a component run at a time.
  explicit ComponentCounters(const std::vector<std::string>& names);
  ComponentCounters(const ComponentCounters&) = delete;
  ComponentCounters& operator=(const ComponentCounters&) = delete;
  ~ComponentCounters();

  // One for each name.
  std::vector<Count> stop();

 private:
  struct Set {
    int component;
    int handle;
    std::vector<std::size_t> members;
    bool running = false;
  };

  void add(const std::string& name, std::size_t member);
  void fail(const Set& set, int code);

  std::vector<Set> sets_;
  std::vector<Count> counts_;
  std::vector<bool> is_floating_;
  int pid_;
};

}  // namespace perfsplit::events

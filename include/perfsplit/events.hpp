// What can be counted. These functions are thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "perfsplit/api.h"

namespace perfsplit {

struct Event {
  enum class Source { synthetic, kernel, papi_preset, native, papi_component, set, runtime };

  std::string name;
  std::string label;  // for a table's row
  std::string description;
  std::string formula;  // what it is made of, if anything
  std::string note;
  std::string unit;  // "count", "ns", "bytes", "percent", or a PAPI component's own
  Source source = Source::synthetic;
  bool available = false;  // found by opening and reading it
  std::string reason;      // if it is not available: why, and the remedy
};

// Events whose name or description holds `pattern`, in which * and ? are wildcards. Case is
// ignored.
PERFSPLIT_API std::vector<Event> list_events(std::string_view pattern = {});

// Ignores case, a leading colon, and the difference between - and _. Throws an Error, with the
// nearest names, if there is no such event.
PERFSPLIT_API Event find_event(std::string_view name);

// With every metric that the runtime has registered so far.
PERFSPLIT_API std::vector<std::string> default_events();

struct Processor {
  struct Cache {
    int level = 0;
    std::string type;  // "Data", "Instruction" or "Unified"
    std::int64_t bytes = 0;
    int line_bytes = 0;
  };

  std::string vendor;
  std::string model;
  std::string architecture;
  int logical_cpus = 0;
  bool virtual_machine = false;   // as far as it shows
  std::vector<Cache> caches;      // of the first CPU
  std::vector<std::string> pmus;  // the kernel's, one for each type of core
  int counters = 0;               // hardware events that count at once, found by trial
  bool known_to_papi = false;
};

PERFSPLIT_API Processor processor();

}  // namespace perfsplit

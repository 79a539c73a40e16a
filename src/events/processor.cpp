// What is known of the processor.

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "events/libraries.hpp"
#include "events/resolve.hpp"
#include "events/trial.hpp"
#include "os/proc.hpp"
#include "perfsplit/events.hpp"

namespace perfsplit {
namespace {

using events::read_text;

// The text after "key<tabs>: " in /proc/cpuinfo.
std::string field(const std::string& cpuinfo, const std::string& key) {
  const std::size_t line = cpuinfo.find("\n" + key + "\t");
  const std::size_t colon = line == std::string::npos ? line : cpuinfo.find(": ", line);
  return colon == std::string::npos
             ? ""
             : cpuinfo.substr(colon + 2, cpuinfo.find('\n', colon) - colon - 2);
}

std::vector<Processor::Cache> first_cpu_caches() {
  std::vector<Processor::Cache> caches;
  for (int index = 0;; ++index) {
    const std::string directory = fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/", index);
    const auto number = [&](const char* file) {
      return std::max<std::int64_t>(0, os::number_after(read_text(directory + file), ""));
    };
    if (number("level") == 0) return caches;
    caches.push_back({static_cast<int>(number("level")), read_text(directory + "type"),
                      number("size") * 1024, static_cast<int>(number("coherency_line_size"))});
  }
}

// Copies of one event can take every counter that counts it, fixed ones too.
int count_counters() {
  const auto cycles = events::Resolver().find("cycles");
  events::Block block;
  while (cycles && block.size() < counters::max_group_size) {
    block.push_back(cycles->terms.front());
    if (!events::try_blocks({block}).fits) return static_cast<int>(block.size()) - 1;
  }
  return static_cast<int>(block.size());
}

}  // namespace

Processor processor() {
  Processor result;
  const std::string cpuinfo = read_text("/proc/cpuinfo");
  result.vendor = field(cpuinfo, "vendor_id");
  result.model = field(cpuinfo, "model name");
  if (result.vendor.empty()) result.vendor = "implementer " + field(cpuinfo, "CPU implementer");
  if (result.model.empty()) result.model = "part " + field(cpuinfo, "CPU part");
  utsname system{};
  os::call(SYS_uname, &system);
  result.architecture = system.machine;
  result.logical_cpus = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  result.virtual_machine = events::is_virtual_machine();
  result.caches = first_cpu_caches();
  for (const events::CorePmu& pmu : events::core_pmus()) result.pmus.push_back(pmu.name);
  result.counters = count_counters();
  result.known_to_papi = events::papi_knows_cpu();
  return result;
}

}  // namespace perfsplit

// A machine other than this one: its /proc and /sys files, and what its PMU does with an event.
#pragma once

#include <linux/perf_event.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "support/kernel.hpp"

namespace support {

class FakeMachine {
 public:
  // May rewrite a hardware event and its CPU into something that this kernel counts. Returns 0 or
  // an error.
  using Pmu = std::function<int(perf_event_attr& attributes, long& cpu)>;
  static constexpr const char* pmu_directory = "/sys/bus/event_source/devices";

  // The files replace the real ones, and the directory of PMUs holds only those among them.
  FakeMachine(const std::map<std::string, std::string>& files, Pmu pmu)
      : root_(make_tree(files)),
        pmu_(std::move(pmu)),
        interception_([this](const Call& call) { return answer(call); }) {}
  FakeMachine(const FakeMachine&) = delete;
  FakeMachine& operator=(const FakeMachine&) = delete;
  ~FakeMachine() { std::filesystem::remove_all(root_); }

  static FakeMachine without_pmu() {
    return {{{"/proc/cpuinfo", "flags\t: fpu hypervisor\n"}},
            [](perf_event_attr&, long&) { return ENOENT; }};
  }

  // Every hardware event counts page faults, of which a test can make an exact number.
  static int count_faults(perf_event_attr& attributes, long& /*cpu*/) {
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
    attributes.config1 = 0;
    return 0;
  }

  static std::map<std::string, std::string> one_pmu() {
    return {{std::string(pmu_directory) + "/cpu/type", "4\n"}};
  }

 private:
  static std::string make_tree(const std::map<std::string, std::string>& files) {
    std::string root = (std::filesystem::temp_directory_path() / "perfsplit-XXXXXX").string();
    if (mkdtemp(root.data()) == nullptr) throw std::runtime_error("cannot make " + root);
    std::filesystem::create_directories(root + pmu_directory);
    for (const auto& [path, text] : files) {
      std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
      std::ofstream(root + path) << text;
    }
    return root;
  }

  std::optional<long> answer(Call call) {
    if (call.number == SYS_openat) {
      const std::string path = pointer_in<const char>(call, 1);
      const std::string replacement = root_ + path;
      if (!path.starts_with(pmu_directory) && !std::filesystem::is_regular_file(replacement))
        return std::nullopt;
      call.arguments[1] = reinterpret_cast<long>(replacement.c_str());
      return perfsplit::os::enter_kernel(call);
    }
    if (call.number != SYS_perf_event_open) return std::nullopt;
    perf_event_attr attributes = *pointer_in<perf_event_attr>(call, 0);
    if (attributes.type == PERF_TYPE_SOFTWARE || attributes.type == PERF_TYPE_BREAKPOINT)
      return std::nullopt;
    if (const int error = pmu_(attributes, call.arguments[2])) return -error;
    call.arguments[0] = reinterpret_cast<long>(&attributes);
    return perfsplit::os::enter_kernel(call);
  }

  std::string root_;
  Pmu pmu_;
  Interception interception_;
};

}  // namespace support

// What /proc and /sys say of this machine's counters, and why the kernel refuses one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "counters/layout.hpp"

namespace perfsplit::events {

// Without the last newline; empty if it cannot be read.
std::string read_text(const std::string& path);

struct CorePmu {
  std::string name;
  std::uint32_t type = 0;
};

// None without hardware counters, and several on a hybrid CPU.
std::vector<CorePmu> core_pmus();

std::optional<int> paranoid_level();
bool has_seccomp_filter();
bool is_virtual_machine();

// The cause and the remedy, without the event's name, so that events with one cause share a note.
std::string explain_refusal(int error, const counters::Encoding& encoding);
std::string error_text(int error);

bool uses_core_pmu(const counters::Encoding& encoding);

}  // namespace perfsplit::events

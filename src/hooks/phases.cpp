#include "hooks/phases.hpp"

#include "hooks/stat_link.hpp"

namespace perfsplit::hooks {

constinit Phases phases;

namespace {

constinit PhaseNames names{};
int name_count = 0;
constinit std::array<perfsplit_phase, PERFSPLIT_MAX_PHASES> handles{};

}  // namespace

const PhaseNames& phase_names() { return names; }

void abandon_phases(const ThreadSlot& slot) {
  PhaseStack* stack = phases.stack_of(slot);
  if (stack == nullptr) return;
  for (int node = stack->node; node != 0; node = phases.key_of(node).parent())
    --phases.nodes[node].threads_inside;
  *stack = {};
}

}  // namespace perfsplit::hooks

namespace hooks = perfsplit::hooks;

perfsplit_phase* perfsplit_phase_register(const char* name) {
  if (!hooks::is_name(name)) return nullptr;
  const hooks::ControlLock lock;
  hooks::join_stat();
  if (hooks::phases.stacks == nullptr) {
    hooks::phases.stacks = static_cast<hooks::PhaseStack*>(
        perfsplit::os::Mapping::anonymous(hooks::max_threads * sizeof(hooks::PhaseStack))
            .release());
    if (hooks::phases.stacks == nullptr) return nullptr;
  }
  const int known = hooks::name_count;
  const int number = hooks::find_or_add_name(hooks::names, hooks::name_count, name);
  if (number < 0) return nullptr;
  if (number == known) hooks::handles[number].number = number;
  hooks::process.gains_inside_windows = 1;
  hooks::show_names_to_stat();
  return &hooks::handles[number];
}

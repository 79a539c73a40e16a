// Deciding, by trial, which events are counted together and how.
#pragma once

#include <optional>

#include "events/resolve.hpp"
#include "events/trial.hpp"

namespace perfsplit::session {

// Where a recipe's terms are counted.
struct Placement {
  std::size_t block = 0;
  std::vector<std::size_t> terms;  // among the terms of all blocks, in order
};

// What one call of the measured function counts.
struct Plan {
  std::vector<events::Recipe> recipes;
  std::vector<Placement> placements;  // one for each recipe; only counters use it
  std::vector<events::RatioRecipe> ratios;
  std::vector<events::Block> blocks;
  counters::Layout layout;
  bool multiplexed = false;
};

// Checks the options, resolves their events and tries each. Throws an Error.
events::Request make_request(const Options& options, bool for_command = false);

// Everything that the options ask for at once, multiplexed if need be.
Plan plan_one_pass(const Options& options);

// The same, for the processes of a command whose totals are counted from outside.
Plan plan_for_command(const Options& options);

struct Passes {
  std::vector<Plan> plans;
  // The event that shows whether the passes did the same work, in each pass that has room for it.
  std::string witness;
};

// As few passes as count every event exactly. With `threads_apart` each leaves room for the second
// copy of its counters that telling new threads from their parents takes.
Passes plan_passes(const events::Request& request, const Options& options, bool threads_apart);

}  // namespace perfsplit::session

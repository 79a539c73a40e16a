// Named groups of events, with the ratios that make sense of them.
#pragma once

#include <optional>

#include "events/recipe.hpp"

namespace perfsplit::events {

struct EventSet {
  std::string name;
  std::string description;
  std::vector<std::string> members;  // none if this CPU has no such events
  std::vector<RatioRecipe> ratios;
};

std::vector<std::string> set_names();

// Takes a normalized name.
std::optional<EventSet> find_set(const std::string& name);

}  // namespace perfsplit::events

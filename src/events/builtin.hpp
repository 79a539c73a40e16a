// The events that need neither PAPI nor libpfm4: perfsplit's own, and the kernel's generic ones.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "events/recipe.hpp"

namespace perfsplit::events {

// Both take a normalized name. A kernel event has one term, with one encoding.
std::optional<Recipe> synthetic_recipe(const std::string& name);
std::optional<Recipe> kernel_recipe(const std::string& name);

std::vector<std::string> builtin_names();

// The kernel's generic event that means the same as a PAPI preset; empty if there is none.
std::string generic_for_preset(const std::string& preset);

}  // namespace perfsplit::events

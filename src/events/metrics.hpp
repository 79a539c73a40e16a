// A runtime's own metrics, as events.
#pragma once

#include <optional>

#include "events/recipe.hpp"

namespace perfsplit::events {

// In front of a metric's name, this tells it from an event of ours, and lets `stat` be asked for
// one that only the command knows.
constexpr std::string_view metric_prefix = "metric:";

Recipe metric_recipe(const std::string& metric, const std::string& unit);

// The name by which a metric is asked for.
std::string event_name_of_metric(const std::string& metric);

// Among this process's. With `elsewhere`, also any with the prefix, and those that the bindings
// publish.
std::optional<Recipe> find_metric(const std::string& name, bool elsewhere);

std::vector<std::string> metric_event_names();

}  // namespace perfsplit::events

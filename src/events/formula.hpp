// How a derived event is made from its terms.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace perfsplit::events {

class Formula {
 public:
  // The first term alone.
  Formula() = default;

  // `form` and `postfix` are those of PAPI_event_info_t. Absent if they make no sense with `terms`
  // terms.
  static std::optional<Formula> from_papi(std::string_view form, std::string_view postfix,
                                          int terms, double cpu_hz);

  // Absent on a division by zero. A long double holds any 64-bit count exactly.
  [[nodiscard]] std::optional<long double> evaluate(std::span<const long double> terms) const;
  // Whether its values for the parts of a run add up to its value for the whole. A rate's do not.
  [[nodiscard]] bool is_additive() const;
  [[nodiscard]] std::string to_text(const std::vector<std::string>& term_names) const;

 private:
  struct Step {
    char operation = 'N';  // N for a term, C for a constant, or + - * /
    long double operand = 0;
  };

  static std::optional<Formula> from_postfix(std::string_view postfix, int terms, double cpu_hz);

  std::vector<Step> steps_{Step{}};
};

}  // namespace perfsplit::events

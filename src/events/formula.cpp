#include "events/formula.hpp"

#include <fmt/format.h>

#include <charconv>

namespace perfsplit::events {
namespace {

// N{first} op N{first + 1} op ...
std::string chain(int first, int terms, char operation) {
  std::string postfix = fmt::format("N{}|", first);
  for (int term = first + 1; term < terms; ++term)
    postfix += fmt::format("N{}|{}|", term, operation);
  return postfix;
}

std::optional<long> whole_number(std::string_view text) {
  long number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

// Runs well-formed steps over any kind of value.
template <class Item, class Steps, class Leaf, class Combine>
Item fold(const Steps& steps, Leaf leaf, Combine combine) {
  std::vector<Item> stack;
  for (const auto& step : steps) {
    if (step.operation == 'N' || step.operation == 'C') {
      stack.push_back(leaf(step.operation == 'N', step.operand));
      continue;
    }
    const Item right = stack.back();
    stack.pop_back();
    stack.back() = combine(stack.back(), step.operation, right);
  }
  return stack.back();
}

}  // namespace

std::optional<Formula> Formula::from_papi(std::string_view form, std::string_view postfix,
                                          int terms, double cpu_hz) {
  const auto parse = [&](std::string_view text) { return from_postfix(text, terms, cpu_hz); };
  // A compound event needs several counters, and its value is the first one's.
  if (form == "NOT_DERIVED" || form == "DERIVED_CMPD") return parse("N0");
  if (form == "DERIVED_ADD") return parse(chain(0, terms, '+'));
  if (form == "DERIVED_SUB") return parse(chain(0, terms, '-'));
  // Per second: the first term is the cycles.
  if (form == "DERIVED_PS") return parse("N1|#|*|N0|/");
  if (form == "DERIVED_ADD_PS") return parse(chain(1, terms, '+') + "#|*|N0|/");
  // PAPI turns infix into postfix as it loads its tables.
  if (form == "DERIVED_POSTFIX" || form == "DERIVED_INFIX") return parse(postfix);
  return std::nullopt;
}

std::optional<Formula> Formula::from_postfix(std::string_view postfix, int terms, double cpu_hz) {
  Formula formula;
  formula.steps_.clear();
  int depth = 0;
  while (!postfix.empty()) {
    const std::string_view token = postfix.substr(0, postfix.find('|'));
    postfix.remove_prefix(std::min(postfix.size(), token.size() + 1));
    if (token.empty()) continue;
    const bool is_term = token.front() == 'N';
    const std::optional<long> number = whole_number(token.substr(is_term ? 1 : 0));
    if (token == "+" || token == "-" || token == "*" || token == "/") {
      if (--depth < 1) return std::nullopt;
      formula.steps_.push_back({token.front(), 0});
      continue;
    }
    ++depth;
    if (token == "#" && cpu_hz > 0) {
      formula.steps_.push_back({'C', cpu_hz});
    } else if (number && (!is_term || *number < terms)) {
      formula.steps_.push_back({is_term ? 'N' : 'C', static_cast<long double>(*number)});
    } else {
      return std::nullopt;
    }
  }
  return depth == 1 ? std::optional(formula) : std::nullopt;
}

std::optional<long double> Formula::evaluate(std::span<const long double> terms) const {
  using Number = std::optional<long double>;
  return fold<Number>(
      steps_,
      [&](bool is_term, long double operand) {
        return is_term ? terms[static_cast<std::size_t>(operand)] : operand;
      },
      [](Number left, char operation, Number right) -> Number {
        if (!left || !right || (operation == '/' && *right == 0)) return std::nullopt;
        if (operation == '+') return *left + *right;
        if (operation == '-') return *left - *right;
        return operation == '*' ? *left * *right : *left / *right;
      });
}

bool Formula::is_additive() const {
  enum Shape { constant, linear, other };
  return fold<Shape>(
             steps_,
             [](bool is_term, long double /*operand*/) { return is_term ? linear : constant; },
             [](Shape left, char operation, Shape right) {
               if (operation == '+' || operation == '-') return left == right ? left : other;
               if (right == constant) return left;
               return operation == '*' && left == constant ? right : other;
             }) == linear;
}

std::string Formula::to_text(const std::vector<std::string>& term_names) const {
  struct Text {
    std::string text;
    int binding;  // 0 for a sum, 1 for a product, 2 for a name or a number
  };
  const auto wrap = [](const Text& part, int needed) {
    return part.binding < needed ? "(" + part.text + ")" : part.text;
  };
  return fold<Text>(
             steps_,
             [&](bool is_term, long double operand) {
               const auto number = static_cast<std::size_t>(operand);
               return Text{is_term ? term_names[number] : std::to_string(number), 2};
             },
             [&](const Text& left, char operation, const Text& right) {
               const int binding = operation == '+' || operation == '-' ? 0 : 1;
               return Text{fmt::format("{} {} {}", wrap(left, binding), operation,
                                       wrap(right, binding + 1)),
                           binding};
             })
      .text;
}

}  // namespace perfsplit::events

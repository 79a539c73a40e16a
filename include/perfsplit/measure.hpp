// Measuring a function. An exception from it passes through and leaves nothing open.
#pragma once

#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "perfsplit/options.hpp"
#include "perfsplit/report.hpp"
#include "perfsplit/summary.hpp"

namespace perfsplit {

// Makes the optimiser assume that `value` is used.
template <class Type>
inline void keep(Type& value) {
  asm volatile("" : : "r"(std::addressof(value)) : "memory");
}

namespace detail {

struct Callable {
  void (*invoke)(void*);
  void* target;
};

PERFSPLIT_API Measurement measure(Callable callable, const Options& options);
PERFSPLIT_API Summary sample(Callable callable, const Options& options);

template <class Function>
Callable erase(Function& function) {
  return {[](void* target) { (*static_cast<Function*>(target))(); }, std::addressof(function)};
}

template <class Function>
auto keeping_result(Function& function) {
  return [&function] {
    if constexpr (std::is_void_v<std::invoke_result_t<Function&>>) {
      std::invoke(function);
    } else {
      auto&& result = std::invoke(function);
      keep(result);
    }
  };
}

}  // namespace detail

// One call, with no warm-up. Events that do not fit the PMU together are multiplexed.
template <class Function>
Measurement measure(Function&& function, const Options& options = {}) {
  auto call = detail::keeping_result(function);
  return detail::measure(detail::erase(call), options);
}

// Options::warmup samples that are discarded, then Options::samples. A sample is one call for each
// group of events that fits the PMU, so every count is exact.
template <class Function>
Summary sample(Function&& function, const Options& options = {}) {
  auto call = detail::keeping_result(function);
  return detail::sample(detail::erase(call), options);
}

// Measures one call, prints the table, and returns the call's result.
template <class Function>
std::invoke_result_t<Function&> ascertain(Function&& function, const Options& options = {},
                                          std::ostream& out = std::cout) {
  using Result = std::invoke_result_t<Function&>;
  if constexpr (std::is_void_v<Result>) {
    out << perfsplit::measure(function, options);
  } else if constexpr (std::is_reference_v<Result>) {
    std::remove_reference_t<Result>* result = nullptr;
    out << perfsplit::measure(
        [&] {
          Result reference = std::invoke(function);
          result = std::addressof(reference);
        },
        options);
    return static_cast<Result>(*result);
  } else {
    std::optional<std::remove_cv_t<Result>> result;
    out << perfsplit::measure([&] { result.emplace(std::invoke(function)); }, options);
    return std::move(result).value();
  }
}

}  // namespace perfsplit

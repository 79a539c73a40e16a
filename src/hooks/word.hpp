#pragma once

#include <atomic>
#include <cstdint>

#include "os/call.hpp"

namespace perfsplit::hooks {

// A number that other threads may read while it changes. It orders nothing.
class Word {
 public:
  PERFSPLIT_INLINE operator std::int64_t() const {  // NOLINT(google-explicit-constructor)
    return value_.load(std::memory_order_relaxed);
  }
  PERFSPLIT_INLINE Word& operator=(std::int64_t value) {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }
  // Returns the value before.
  PERFSPLIT_INLINE std::int64_t add(std::int64_t amount) {
    return value_.fetch_add(amount, std::memory_order_relaxed);
  }
  PERFSPLIT_INLINE void raise_to(std::int64_t value) {
    std::int64_t seen = *this;
    while (seen < value && !value_.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
    }
  }
  void set_bits(std::int64_t bits) { value_.fetch_or(bits, std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> value_{0};
};

// Keeps the compiler from reordering what a signal handler on this thread could see.
PERFSPLIT_INLINE void compiler_fence() { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace perfsplit::hooks

// The one seam to the kernel. Every system call of perfsplit goes through `call`, so a test can
// make any of them fail. Safe in a hook: errno is never touched.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <type_traits>

// Shared between perfsplit's own libraries; no part of the public ABI.
#define PERFSPLIT_PRIVATE __attribute__((visibility("default")))
#define PERFSPLIT_INLINE __attribute__((always_inline)) inline

namespace perfsplit::os {

struct Call {
  long number;
  std::array<long, 6> arguments;
};

// Returns the result, or minus the error number. For interceptors, to pass a call on.
PERFSPLIT_PRIVATE long enter_kernel(const Call& call);

// When set, stands in for the kernel.
using Interceptor = long (*)(const Call&);
PERFSPLIT_PRIVATE extern std::atomic<Interceptor> interceptor;

PERFSPLIT_PRIVATE long dispatch(long number, long first = 0, long second = 0, long third = 0,
                                long fourth = 0, long fifth = 0, long sixth = 0);

template <class Argument>
PERFSPLIT_INLINE long as_word(Argument argument) {
  if constexpr (std::is_pointer_v<Argument>) {
    return reinterpret_cast<long>(argument);
  } else {
    return static_cast<long>(argument);
  }
}

template <class... Arguments>
PERFSPLIT_INLINE long call(long number, Arguments... arguments) {
  return dispatch(number, as_word(arguments)...);
}

}  // namespace perfsplit::os

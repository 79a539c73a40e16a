#include "os/call.hpp"

namespace perfsplit::os {
namespace {

PERFSPLIT_INLINE long trap(long number, long first, long second, long third, long fourth,
                           long fifth, long sixth) {
#if defined(__x86_64__)
  long result = number;
  register long r10 asm("r10") = fourth;
  register long r8 asm("r8") = fifth;
  register long r9 asm("r9") = sixth;
  asm volatile("syscall"
               : "+a"(result)
               : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return result;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = first;
  register long x1 asm("x1") = second;
  register long x2 asm("x2") = third;
  register long x3 asm("x3") = fourth;
  register long x4 asm("x4") = fifth;
  register long x5 asm("x5") = sixth;
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return x0;
#else
#error "perfsplit supports x86-64 and aarch64"
#endif
}

}  // namespace

std::atomic<Interceptor> interceptor{nullptr};

long enter_kernel(const Call& call) {
  const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
  return trap(call.number, first, second, third, fourth, fifth, sixth);
}

long dispatch(long number, long first, long second, long third, long fourth, long fifth,
              long sixth) {
  if (const Interceptor replacement = interceptor.load(std::memory_order_acquire)) [[unlikely]] {
    return replacement({number, {first, second, third, fourth, fifth, sixth}});
  }
  return trap(number, first, second, third, fourth, fifth, sixth);
}

}  // namespace perfsplit::os

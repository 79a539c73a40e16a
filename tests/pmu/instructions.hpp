#pragma once

#include <cstdint>

namespace support {

// Runs exactly `Count` instructions, which must be even. Inline, so that the compiler adds none.
template <std::uint32_t Count>
__attribute__((always_inline)) inline void run_instructions() {
  static_assert(Count % 2 == 0 && Count >= 4);
#if defined(__aarch64__)
  constexpr std::uint32_t turns = Count / 2 - 1;
  asm volatile("movz w9, %0\n movk w9, %1, lsl 16\n 1: subs w9, w9, 1\n b.ne 1b"
               :
               : "n"(turns & 0xffffU), "n"(turns >> 16U)
               : "x9", "cc", "memory");
#endif
}

}  // namespace support

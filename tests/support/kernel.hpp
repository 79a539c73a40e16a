// Standing in for the kernel, through perfsplit's one seam.
#pragma once

#include <functional>
#include <optional>

#include "os/call.hpp"

namespace support {

using perfsplit::os::Call;

// While this lives, `answer` sees each system call. One that it does not answer goes to the kernel.
class Interception {
 public:
  using Answer = std::function<std::optional<long>(const Call&)>;

  explicit Interception(Answer answer) : answer_(std::move(answer)) {
    current = this;
    perfsplit::os::interceptor = [](const Call& call) {
      const std::optional<long> result = current->answer_(call);
      return result ? *result : perfsplit::os::enter_kernel(call);
    };
  }
  Interception(const Interception&) = delete;
  Interception& operator=(const Interception&) = delete;
  ~Interception() {
    perfsplit::os::interceptor = nullptr;
    current = nullptr;
  }

 private:
  static inline Interception* current = nullptr;
  Answer answer_;
};

// While this lives, one system call fails.
class Refusal : Interception {
 public:
  Refusal(long number, int error)
      : Interception([=](const Call& call) {
          return call.number == number ? std::optional<long>(-error) : std::nullopt;
        }) {}
};

template <class Pointee>
Pointee* pointer_in(const Call& call, int argument) {
  return reinterpret_cast<Pointee*>(call.arguments[argument]);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace support

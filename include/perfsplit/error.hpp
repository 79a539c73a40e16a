#pragma once

#include <stdexcept>
#include <string>

#include "perfsplit/api.h"

namespace perfsplit {

// Every failure that perfsplit reports. The message names the cause.
class PERFSPLIT_EXPORT Error : public std::runtime_error {
 public:
  enum class Kind {
    invalid_argument = 1,
    unknown_event,
    unavailable_event,  // only with Options::strict
    wrong_state,        // such as a stop without a start
    resource,           // no memory, or too many sessions
    bad_format
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace perfsplit

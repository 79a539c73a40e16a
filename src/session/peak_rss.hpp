#pragma once

#include <cstdint>
#include <optional>

namespace perfsplit::session {

// The largest resident size since this was made. The kernel keeps one mark for the process, so each
// of these saves it for the others before it resets it.
class PeakRss {
 public:
  PeakRss();
  PeakRss(const PeakRss&) = delete;
  PeakRss& operator=(const PeakRss&) = delete;
  ~PeakRss();

  // Absent if /proc does not allow it.
  [[nodiscard]] std::optional<std::int64_t> bytes() const;

 private:
  PeakRss* next_ = nullptr;
  std::int64_t saved_bytes_ = 0;
  bool was_reset_ = false;
};

}  // namespace perfsplit::session

// A reset copies the snapshot back over the written pages, and leaves them writable and marked as written. The next
// call very likely writes the same pages, and then takes no fault: a fault costs as much as a hundred copies. The price
// is that the set only grows. So now and then, and the sooner the larger the set, a reset is also an audit: it compares
// before it copies, and gives up the pages that the call did not change.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace mayfly::core {

class AuditSchedule {
 public:
  /// To be asked once at each reset, with the size of the written set.
  bool is_due(std::uint64_t pages) {
    // If what was given up came straight back, the guest does use it, if only to write what was there.
    if (const auto given_up = std::exchange(just_given_up_, 0); given_up > 0 && pages >= given_up)
      least_period_ = std::min(2 * least_period_, longest_period);
    ++resets_;
    if (resets_ < longest_period && (resets_ < least_period_ || resets_ * pages < pages_between_audits)) return false;
    resets_ = 0;
    return true;
  }

  /// Says whether an audit found enough unchanged pages to be worth giving them up.
  bool should_give_up(std::uint64_t unchanged, std::uint64_t pages) {
    if (unchanged > std::max(always_warm_pages, pages / 4)) just_given_up_ = unchanged;
    return just_given_up_ > 0;
  }

 private:
  static constexpr std::uint64_t always_warm_pages = 16;        // copying this many costs about a microsecond
  static constexpr std::uint32_t longest_period = 256;          // resets, which cost a page as much as a few faults
  static constexpr std::uint64_t pages_between_audits = 32768;  // copying this many costs a few milliseconds

  std::uint32_t resets_ = 0;
  std::uint32_t least_period_ = 1;
  std::uint64_t just_given_up_ = 0;
};

}  // namespace mayfly::core

// What `mayfly run` tells the user about a program's syscalls.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <mayfly/policy.hpp>

namespace mayfly::cli {

std::string trace_line(const SyscallRequest& request, const SyscallOutcome& outcome);

/// The last few different denials, since those nearest a failure are its likeliest causes.
class DenialList {
 public:
  void note(const SyscallRequest& request, const SyscallOutcome& outcome);
  /// Empty if nothing was denied.
  std::string report() const;

 private:
  struct Denial {
    std::string cause;
    std::string line;
  };

  std::vector<Denial> denials_;
  bool dropped_any_ = false;
};

/// Finds a short list of rules under which a run could be repeated.
class RuleLearner {
 public:
  void note(std::string_view rule);
  std::string report() const;

 private:
  std::map<std::string, bool, std::less<>> needed_;  // with whether its path existed when it was first needed
};

}  // namespace mayfly::cli

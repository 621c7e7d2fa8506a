// Starts other programs so that the host does not notice: it gets no SIGCHLD, and its calls to wait see no child.
#pragma once

#include <sys/resource.h>

#include <chrono>
#include <string>
#include <vector>

namespace mayfly::core {

/// A program starts with no environment, with every signal blocked, and on the cores of the host's main thread.
struct Launch {
  struct Limit {
    int resource;
    rlim_t most;
  };

  const char* purpose;  // completes "cannot start ..."
  int file = -1;        // the program, if `path` is empty
  std::string path;     // absolute
  std::vector<std::string> arguments;
  std::vector<int> descriptors;  // become 0, 1, 2 and so on, and it has no others
  std::vector<Limit> limits;     // where the host's own are tighter, those stay
};

/// The program is nobody's child, and must itself watch for the host's end.
void launch_orphan(const Launch& launch);

struct Ending {
  int wait_status;  // as from wait(2)
  bool timed_out;
};

/// Waits for the program to end, and kills it when `timeout` has passed or the host dies.
Ending launch_and_wait(const Launch& launch, std::chrono::nanoseconds timeout);

}  // namespace mayfly::core

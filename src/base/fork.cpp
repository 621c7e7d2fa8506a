#include "base/fork.h"

#include <pthread.h>

namespace mayfly::core {
namespace {

constinit std::mutex mutex;
constinit pthread_t survivor{};

}  // namespace

void note_fork() {
  ++Birthplace::forks_;
  survivor = pthread_self();
  mutex.unlock();
}

// Ahead of the program's own constructors, which may make calls.
[[gnu::constructor(101)]] static void watch_forks() {  // NOLINT(misc-use-anonymous-namespace)
  pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, note_fork);
}

std::thread::id thread_that_forked() { return std::thread::id(survivor); }

std::mutex& process_mutex() { return mutex; }

}  // namespace mayfly::core

#include "base/thread.h"

#include <pthread.h>

#include <csignal>
#include <thread>

#include "base/failure.h"

namespace mayfly::core {

void start_background_thread(const char* name, std::function<void()> body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  Result<std::thread> thread = guarded([&] { return std::thread(std::move(body)); });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!thread) fail(Status::system_error, "cannot start the {} thread: {}", name, thread.error().message);
  pthread_setname_np(thread->native_handle(), name);
  thread->detach();
}

}  // namespace mayfly::core

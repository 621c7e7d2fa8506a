#include "wasm/workers.h"

#include <llvm/Support/Threading.h>
#include <pthread.h>

#include <algorithm>
#include <vector>

#include "wasm/refusal.h"

namespace mayfly::translator {

unsigned usable_cores() {
  constexpr unsigned most = 8;  // each takes memory, of which the process has a fixed amount
  return std::min(llvm::hardware_concurrency().compute_thread_count(), most);
}

void run_on_threads(unsigned count, const std::function<void()>& work) {
  constexpr std::size_t stack_size = 64 << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  const auto start = [](void* function) -> void* {
    (*static_cast<const std::function<void()>*>(function))();
    return nullptr;
  };
  std::vector<pthread_t> threads(count);
  for (pthread_t& thread : threads)
    if (pthread_create(&thread, &attributes, start, const_cast<std::function<void()>*>(&work)) != 0)
      refuse("out of memory");
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace mayfly::translator

#include "annotation/last_call.h"

#include <pthread.h>

#include <memory>
#include <utility>

#include <virtine.h>

namespace mayfly::core {
namespace {

alignas(LastCall) thread_local std::byte storage[sizeof(LastCall)];
thread_local LastCall* current = nullptr;

pthread_key_t make_cleanup_key() {
  pthread_key_t key{};
  pthread_key_create(&key, [](void*) { std::destroy_at(std::exchange(current, nullptr)); });
  return key;
}

}  // namespace

LastCall& last_call() noexcept {
  if (!current) [[unlikely]] {
    static const pthread_key_t cleanup = make_cleanup_key();
    current = new (storage) LastCall;
    pthread_setspecific(cleanup, current);
  }
  return *current;
}

}  // namespace mayfly::core

using mayfly::core::last_call;

virtine_status virtine_last_status() { return static_cast<virtine_status>(last_call().status); }
const char* virtine_error_message() { return last_call().message.c_str(); }
const char* virtine_output() { return last_call().output.c_str(); }

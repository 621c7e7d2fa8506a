#include "annotation/started_image.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include <virtine.h>

#include "annotation/copy.h"

namespace mayfly::core {
namespace {

Duration duration_of(std::uint64_t milliseconds) {
  constexpr std::uint64_t most = std::chrono::duration_cast<std::chrono::milliseconds>(forever).count();
  return milliseconds >= most ? forever : std::chrono::milliseconds(milliseconds);
}

Options options_of(const mayfly_function& function) {
  Options options;
  if (function.permissive) options.policy.allow = {"all"};
  if (!function.config) return options;
  const struct virtine_config& config = *function.config;
  for (const char* const* rule = config.allow; rule && *rule; ++rule) options.policy.allow.emplace_back(*rule);
  if (config.timeout_ms) options.limits.timeout = duration_of(config.timeout_ms);
  if (config.cpu_ms) options.limits.cpu_time = duration_of(config.cpu_ms);
  if (config.memory_bytes) options.limits.memory_bytes = config.memory_bytes;
  if (config.stack_bytes) options.limits.stack_bytes = config.stack_bytes;
  return options;
}

/// The globals that start-up reads must have the host's values already, so those go into a copy of the file.
std::shared_ptr<const Image> parse_with_globals(const mayfly_image& image) {
  const std::span elf(static_cast<const std::byte*>(image.elf), image.size);
  if (std::ranges::none_of(globals_of(image), &mayfly_global::file_offset)) return Image::parse(elf, nullptr);
  const auto copy = std::make_shared<std::vector<std::byte>>(elf.begin(), elf.end());
  for (const mayfly_global& global : globals_of(image))
    if (global.file_offset)
      copy_without_holes(&(*copy)[global.file_offset], host_address(global), global.element, global.count);
  return Image::parse(*copy, copy);
}

/// A lock that holds its owner's process id, so that a forked child can take it from a thread that stayed behind.
class StartLock {
 public:
  explicit StartLock(mayfly_image& image) : owner_(image.starter) {
    const std::uint64_t self = getpid();
    while (owner_.exchange(self) == self) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  StartLock(const StartLock&) = delete;
  StartLock& operator=(const StartLock&) = delete;
  ~StartLock() { owner_ = 0; }

 private:
  std::atomic_ref<std::uint64_t> owner_;
};

}  // namespace

StartedImage& StartedImage::of(const mayfly_function& function) {
  mayfly_image& image = *function.link->image;
  const std::atomic_ref started(image.started);
  if (!started.load(std::memory_order_acquire)) [[unlikely]] {
    const StartLock lock(image);
    if (!started.load()) started = new StartedImage(function);
  }
  return *static_cast<StartedImage*>(started.load(std::memory_order_acquire));
}

StartedImage::StartedImage(const mayfly_function& function)
    : image_(parse_with_globals(*function.link->image)), snapshot_(Snapshot::start(image_, options_of(function))) {
  if (function.config && function.config->keep_state) instance_.emplace(snapshot_);
}

const Record& StartedImage::record(mayfly_link& link) const {
  const std::atomic_ref record(link.record);
  if (!record.load(std::memory_order_relaxed)) [[unlikely]]
    record = &image_->exported(link.record_name);
  return *static_cast<const Record*>(record.load(std::memory_order_relaxed));
}

void StartedImage::call(const CallOptions& options, const CallBody& body) {
  instance_ ? instance_->call(options, body) : snapshot_->call(options, body);
}

}  // namespace mayfly::core

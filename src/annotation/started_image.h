#pragma once

#include <optional>
#include <span>

#include <mayfly/stub.h>

#include "call/instance.h"
#include "call/snapshot.h"

namespace mayfly::core {

/// An embedded image that has been through its start-up. It lasts as long as the process.
class StartedImage {
 public:
  /// Starts the function's image, if no call has yet. If that fails, the next call tries again.
  static StartedImage& of(const mayfly_function& function);

  explicit StartedImage(const mayfly_function& function);

  const Record& record(mayfly_link& link) const;
  bool keeps_state() const { return instance_.has_value(); }
  void call(const CallOptions& options, const CallBody& body);

 private:
  std::shared_ptr<const Image> image_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::optional<Instance> instance_;
};

inline std::span<const mayfly_global> globals_of(const mayfly_image& image) {
  return {image.globals, image.global_count};
}

/// The calling thread's, if it is thread-local.
inline const std::byte* host_address(const mayfly_global& global) {
  return static_cast<const std::byte*>(global.locate ? global.locate() : global.address);
}

}  // namespace mayfly::core

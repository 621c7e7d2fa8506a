// Runs functions in virtual machines of their own.
//
//   auto image = mayfly::Image::load("guest");
//   auto snapshot = image->start();                 // runs the guest's start-up, once
//   auto sum = snapshot->call<int>("add", 2, 3);    // in fresh state
//   auto instance = snapshot->instantiate();        // keeps state between its calls
//
// Nothing here throws, and everything may be used from any thread.
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include <mayfly/error.hpp>
#include <mayfly/options.hpp>
#include <mayfly/runtime.hpp>
#include <mayfly/value.hpp>

namespace mayfly {

namespace core {
class Image;
class Snapshot;
class Instance;
}  // namespace core

namespace detail {

/// Gives Snapshot and Instance their typed `call`.
template <class Target>
class Callable {
 public:
  /// Calls a function that the image exports. R must be its result type; an integer argument must fit its parameter.
  template <class R = void, class... Arguments>
  Result<R> call(std::string_view function, const Arguments&... arguments) const {
    return call<R>(CallOptions(), function, arguments...);
  }

  template <class R = void, class... Arguments>
  Result<R> call(const CallOptions& options, std::string_view function, const Arguments&... arguments) const {
    static_assert(!std::ranges::view<R> && !std::is_pointer_v<R>, "a result must own its bytes");
    const std::array<Argument, sizeof...(Arguments)> borrowed{to_argument(arguments)...};
    Result<Value> result = static_cast<const Target&>(*this).invoke(options, function, type_of<R>(), borrowed);
    if (!result) return std::unexpected(std::move(result.error()));
    if constexpr (std::is_void_v<R>) {
      return {};
    } else {
      return from_value<R>(*result);
    }
  }

 private:
  friend Target;
  Callable() = default;
};

}  // namespace detail

class Instance;

/// A guest's state between calls. Each call starts from it, and leaves nothing behind. Copies are handles.
class MAYFLY_API Snapshot : public detail::Callable<Snapshot> {
 public:
  /// A guest that starts from this snapshot and keeps its state.
  Result<Instance> instantiate() const;

  /// Prepares for `calls` calls at once, so that none of them has to create a VM.
  Result<> warm(std::size_t calls) const;

 private:
  friend class Image;
  friend class Instance;
  friend Callable;
  explicit Snapshot(std::shared_ptr<const core::Snapshot> snapshot) : snapshot_(std::move(snapshot)) {}
  Result<detail::Value> invoke(const CallOptions& options, std::string_view function, mayfly_type result,
                               std::span<const detail::Argument> arguments) const;

  std::shared_ptr<const core::Snapshot> snapshot_;
};

/// A guest that keeps state, and takes one call at a time. If the guest fails, it goes back to its snapshot.
/// Copies are handles.
class MAYFLY_API Instance : public detail::Callable<Instance> {
 public:
  /// Saves the present state. The instance carries on.
  Result<Snapshot> snapshot() const;

  /// Goes back to the snapshot that this instance came from.
  Result<> reset() const;

 private:
  friend class Snapshot;
  friend Callable;
  explicit Instance(std::shared_ptr<core::Instance> instance) : instance_(std::move(instance)) {}
  Result<detail::Value> invoke(const CallOptions& options, std::string_view function, mayfly_type result,
                               std::span<const detail::Argument> arguments) const;

  std::shared_ptr<core::Instance> instance_;
};

/// A static x86-64 ELF program. Copies are handles.
class MAYFLY_API Image {
 public:
  static Result<Image> load(const std::filesystem::path& file);
  static Result<Image> load(std::span<const std::byte> elf);

  /// Runs the guest until it calls `mayfly_serve`, and saves it there.
  Result<Snapshot> start(Options options = {}) const;

  /// Runs a whole program, and gives its exit status.
  Result<int> run(Options options = {}, const CallOptions& call = {}) const;

 private:
  explicit Image(std::shared_ptr<const core::Image> image) : image_(std::move(image)) {}

  std::shared_ptr<const core::Image> image_;
};

}  // namespace mayfly

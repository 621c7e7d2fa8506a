#pragma once

#include <any>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <mayfly/error.hpp>
#include <mayfly/value.hpp>

namespace mayfly {

/// A Wasm tenant's first memory. An access outside it fails as Status::bad_argument, and copies nothing.
class LinearMemory {
 public:
  virtual Result<> read(std::uint32_t address, std::span<std::byte> into) const = 0;
  virtual Result<> write(std::uint32_t address, std::span<const std::byte> bytes) = 0;

 protected:
  ~LinearMemory() = default;
};

/// The call on whose behalf a host function runs.
struct Caller {
  const std::any& context;         ///< from CallOptions
  LinearMemory* memory = nullptr;  ///< if a Wasm tenant calls
};

/// A function that guests may call. It runs on the caller's thread, and may itself call into Mayfly.
/// If it throws, that call fails with Status::host_error.
class HostFunction {
 public:
  /// Wraps anything callable as `R(const Caller&, Parameters...)`.
  template <class F>
    requires(!std::same_as<F, HostFunction>)
  HostFunction(F function) : HostFunction(wrap(std::function(std::move(function)))) {}

  /// The result's type, then the parameters'.
  const std::vector<mayfly_type>& types() const { return types_; }

  detail::Value operator()(const Caller& caller, std::span<detail::Value> arguments) const {
    return invoke_(caller, arguments);
  }

 private:
  using Invoke = std::function<detail::Value(const Caller&, std::span<detail::Value>)>;

  HostFunction(std::vector<mayfly_type> types, Invoke invoke) : types_(std::move(types)), invoke_(std::move(invoke)) {}

  template <class R, class... Parameters>
  static HostFunction wrap(std::function<R(const Caller&, Parameters...)> function) {
    auto invoke = [function = std::move(function)](const Caller& caller, std::span<detail::Value> arguments) {
      auto apply = [&]<std::size_t... index>(std::index_sequence<index...>) {
        return function(caller, detail::from_value<std::remove_cvref_t<Parameters>>(arguments[index])...);
      };
      if constexpr (std::is_void_v<R>) {
        apply(std::index_sequence_for<Parameters...>());
        return detail::Value();
      } else {
        return detail::to_value(apply(std::index_sequence_for<Parameters...>()));
      }
    };
    return {{detail::type_of<R>(), detail::type_of<std::remove_cvref_t<Parameters>>()...}, std::move(invoke)};
  }

  std::vector<mayfly_type> types_;
  Invoke invoke_;
};

/// By the name under which guests import them.
using HostFunctions = std::map<std::string, HostFunction, std::less<>>;

}  // namespace mayfly

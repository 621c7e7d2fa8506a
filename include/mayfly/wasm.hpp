// Runs WebAssembly modules as tenants: many to a guest, each kept from the others by Wasm and from the host by the VM.
//
//   auto module = mayfly::wasm::Module::load("score.wasm");
//   auto snapshot = module->start();                // instantiates it, once
//   auto score = snapshot->call<int>("score", 7);   // in fresh state
//   auto tenant = snapshot->instantiate();          // keeps state between its calls
//
// Nothing here throws, and everything may be used from any thread.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mayfly/mayfly.hpp>

namespace mayfly::core::wasm {
class Module;
class Snapshot;
class Tenant;
}  // namespace mayfly::core::wasm

namespace mayfly::wasm {

/// Numbered as in Wasm's binary format.
enum class Type : std::uint8_t {
  i32 = 0x7f,
  i64 = 0x7e,
  f32 = 0x7d,
  f64 = 0x7c,
  v128 = 0x7b,
  funcref = 0x70,
  externref = 0x6f
};

struct Value {
  Type type;
  std::array<std::uint64_t, 2> bits{};  ///< from the low end; a null reference is zero

  bool operator==(const Value&) const = default;
};

struct Signature {
  std::vector<Type> parameters;
  std::vector<Type> results;

  auto operator<=>(const Signature&) const = default;
};

struct CompileOptions {
  std::string cpu = "native";  ///< as clang's -march
  bool segue = true;           ///< if false, memory is addressed through a general register, for comparison
  Duration timeout = std::chrono::minutes(10);
  std::size_t memory_bytes = 4ULL << 30;  ///< for the compiler's process
};

struct Options;
class Snapshot;
class Tenant;

/// Compiled Wasm. Copies are handles, and it lasts as long as its tenants.
class MAYFLY_API Module {
 public:
  /// Compiles binary Wasm in a confined process, unless the cache has it.
  static Result<Module> load(const std::filesystem::path& file, const CompileOptions& options = {});
  static Result<Module> load(std::span<const std::byte> wasm, const CompileOptions& options = {});

  /// Loads what `mayfly compile` wrote. That is machine code: the VM confines it, but its neighbours must trust it.
  static Result<Module> load_compiled(const std::filesystem::path& file);
  static Result<Module> load_compiled(std::span<const std::byte> compiled);

  Result<Signature> signature(std::string_view exported_function) const;

  /// Instantiates the module, runs its start function and any export named `_initialize`, and saves it there.
  Result<Snapshot> start(const Options& options) const;
  Result<Snapshot> start() const;

 private:
  explicit Module(std::shared_ptr<const core::wasm::Module> module) : module_(std::move(module)) {}

  std::shared_ptr<const core::wasm::Module> module_;
};

/// Time limits hold for each call, and for instantiation.
struct Limits {
  Duration cpu_time = mayfly::Limits().cpu_time;
  Duration timeout = forever;
  std::size_t memory_bytes = 1 << 30;  ///< what a tenant may write, in steps of 4 KiB; also where memory.grow stops
  std::size_t stack_bytes = 1 << 20;
  std::size_t table_elements = 1 << 20;  ///< in each table
};

struct Options {
  Limits limits;
  /// By "module.name". They take and give 32- and 64-bit integers, float and double; Caller::memory reaches the rest.
  HostFunctions host_functions;
  /// Modules that are instantiated first, in each tenant, and that later ones import from by these names.
  std::vector<std::pair<std::string, Module>> libraries;
  /// Tenants share a guest only within a group. Unless it is named, a group is those that stem from one `start`.
  std::string trust_group;
};

/// A tenant's state between calls. Each call starts from it, and leaves nothing behind. Copies are handles.
class MAYFLY_API Snapshot : public detail::Callable<Snapshot> {
 public:
  /// As `call`, for any signature.
  Result<std::vector<Value>> call_with(std::string_view function, std::span<const Value> arguments,
                                       const CallOptions& options = {}) const;

  /// A tenant that starts from this snapshot and keeps its state.
  Result<Tenant> instantiate() const;

 private:
  friend Module;
  friend Tenant;
  friend Callable;
  explicit Snapshot(std::shared_ptr<const core::wasm::Snapshot> snapshot) : snapshot_(std::move(snapshot)) {}
  Result<detail::Value> invoke(const CallOptions& options, std::string_view function, mayfly_type result,
                               std::span<const detail::Argument> arguments) const;

  std::shared_ptr<const core::wasm::Snapshot> snapshot_;
};

/// Keeps state, and takes one call at a time. If a call fails, it goes back to its snapshot. Copies are handles.
class MAYFLY_API Tenant : public detail::Callable<Tenant> {
 public:
  Result<std::vector<Value>> call_with(std::string_view function, std::span<const Value> arguments,
                                       const CallOptions& options = {}) const;

  /// Copy out of and into the module's first memory.
  Result<> read(std::uint32_t address, std::span<std::byte> into) const;
  Result<> write(std::uint32_t address, std::span<const std::byte> bytes) const;

  /// Saves the present state. The tenant carries on.
  Result<Snapshot> snapshot() const;
  /// Goes back to the snapshot that this tenant came from.
  Result<> reset() const;

 private:
  friend Snapshot;
  friend Callable;
  explicit Tenant(std::shared_ptr<core::wasm::Tenant> tenant) : tenant_(std::move(tenant)) {}
  Result<detail::Value> invoke(const CallOptions& options, std::string_view function, mayfly_type result,
                               std::span<const detail::Argument> arguments) const;

  std::shared_ptr<core::wasm::Tenant> tenant_;
};

}  // namespace mayfly::wasm

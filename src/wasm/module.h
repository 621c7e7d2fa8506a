#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <mayfly/wasm.hpp>

#include "image/image.h"
#include "wasm.h"
#include "wasm/compiler.h"
#include "wasm/shared_pages.h"

namespace mayfly::core::wasm {

using mayfly::wasm::Signature;
using mayfly::wasm::Type;
using mayfly::wasm::Value;

/// A mayfly_wasm_link that has been checked: each index in it is in range.
struct Link {
  mayfly_wasm_role role;
  mayfly_wasm_kind kind;
  bool is_mutable_or_shared;
  std::uint32_t type;
  std::uint32_t minimum;
  std::optional<std::uint32_t> maximum;
  std::string module;
  std::string name;
  std::uint32_t original;
  std::uint32_t entry;
};

/// A compiled module that has been checked, and that this CPU can run.
class Module {
 public:
  /// Compiles Wasm, or takes it from the cache. A module that is refused fails as Status::bad_image.
  static std::shared_ptr<const Module> compile(std::span<const std::byte> wasm,
                                               const mayfly::wasm::CompileOptions& options,
                                               const CompileExtras& extras = {});
  /// `owner` keeps `compiled` alive, and may be null if that is static. A module of another version is compiled again.
  static std::shared_ptr<const Module> parse(std::span<const std::byte> compiled, std::shared_ptr<const void> owner);

  /// As `parse`, but refuses a module of another version.
  Module(std::span<const std::byte> compiled, std::shared_ptr<const void> owner);

  /// Its segments, none of them writable. Subtract the image's bias to get addresses in the file.
  const Image& image() const { return image_; }
  /// The same segments, at their addresses in the file, for guests to map.
  const std::shared_ptr<const SharedPages>& code() const { return code_; }
  std::uint32_t instance_size() const { return instance_size_; }
  const std::vector<Signature>& types() const { return types_; }
  const std::vector<Link>& links() const { return links_; }

  /// The index of the export's link, if there is one.
  std::optional<std::uint32_t> find_export(std::string_view name) const;
  /// Fails with Status::bad_argument unless a function is exported by this name.
  const Link& exported_function(std::string_view name) const;

 private:
  void add(Link link);
  void check_type(const Link& link) const;

  Image image_;
  std::shared_ptr<const SharedPages> code_;
  std::uint32_t instance_size_ = 0;
  std::vector<Signature> types_;
  std::vector<Link> links_;
  std::map<std::string, std::uint32_t, std::less<>> exports_;
};

/// The Wasm that a compiled module of any version was made from.
std::span<const std::byte> source_in(const ElfFile& compiled);

/// Null if there is no such type.
const char* type_name(Type type);
/// "(i32, i32) -> i64"
std::string signature_text(const Signature& signature);

}  // namespace mayfly::core::wasm

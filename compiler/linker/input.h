// The files that a link reads. One that cannot be understood looks empty here, and is left to the real linker.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <llvm/ADT/StringMap.h>
#include <llvm/Object/Archive.h>
#include <llvm/Support/MemoryBuffer.h>

namespace mayfly::compiler {

class Input;

struct Symbol {
  std::string name;
  bool defined;
  bool weak;  ///< or common
};

/// The symbols that an ELF or bitcode file shares with others.
std::vector<Symbol> symbols_of(llvm::MemoryBufferRef file);

/// An object file, a member of an archive, or a shared library.
struct Object {
  const Input* input;
  std::string name;  ///< "main.o", or "libz.a(inflate.o)"
  llvm::MemoryBufferRef bytes;
  std::vector<Symbol> symbols;
};

class Input {
 public:
  enum class Kind { object, archive, shared, script, unknown };

  explicit Input(std::string path);

  Kind kind() const { return kind_; }
  const std::string& path() const { return path_; }
  std::string file_name() const;
  /// "z" for libz.a or libz.so.1.
  std::string library_name() const;

  /// All members of an archive, or else the file itself.
  std::vector<const Object*> objects() const;
  /// The member of an archive that defines `symbol`, or null.
  const Object* member_defining(llvm::StringRef symbol) const;
  /// The files and -l options that a linker script names.
  std::vector<std::string> script_inputs() const;

 private:
  void read_index();
  const Object* member(std::uint64_t offset) const;

  std::string path_;
  Kind kind_ = Kind::unknown;
  std::unique_ptr<llvm::MemoryBuffer> bytes_;
  std::unique_ptr<llvm::object::Archive> archive_;
  // Members are known by their offsets.
  llvm::StringMap<std::uint64_t> index_;
  std::map<std::uint64_t, llvm::object::Archive::Child> children_;
  mutable std::map<std::uint64_t, Object> objects_;  // those that have been needed
};

}  // namespace mayfly::compiler

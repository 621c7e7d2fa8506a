// The static libraries that guests link, in place of whatever form the host links.
#pragma once

#include <vector>

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

#include "linker/command.h"
#include "linker/host_link.h"

namespace mayfly::compiler {

class GuestLibraries {
 public:
  GuestLibraries(Command& command, const HostLink& host, Scratch& scratch);

  /// The object that gives guests `symbol`, or null.
  const Object* provider(llvm::StringRef symbol) const;

  /// The shared library that defines `symbol`, if guests cannot have it from there.
  const Input* library_without_static_form(llvm::StringRef symbol) const;

  /// Adds the libraries that pkg-config says `archive` needs.
  void add_dependencies(const Input& archive);

  /// Whether `input` stands in for a shared library.
  bool is_static_form(const Input& input) const { return static_forms_.contains(&input); }

  /// The compiler's helpers, and the C and C++ libraries. Generated code may need these for symbols that no unit names.
  const llvm::SetVector<const Input*>& helpers() const { return helpers_; }
  const llvm::SetVector<const Input*>& standard() const { return standard_; }
  bool is_system(const Input& input) const { return helpers_.contains(&input) || standard_.contains(&input); }

 private:
  std::vector<const Input*> static_form(const Input& shared);

  Command& command_;
  const HostLink& host_;
  Scratch& scratch_;
  llvm::SetVector<const Input*> archives_;
  llvm::SetVector<const Input*> helpers_;
  llvm::SetVector<const Input*> standard_;
  llvm::DenseSet<const Input*> static_forms_;
  llvm::SetVector<const Input*> lacking_static_form_;
  llvm::DenseSet<const Input*> asked_about_;
};

}  // namespace mayfly::compiler

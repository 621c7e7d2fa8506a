// Finds all that an image's functions lead to: definition by definition in units, and object by object elsewhere.
#pragma once

#include <map>

#include <llvm/ADT/SetVector.h>

#include "linker/plan.h"

namespace mayfly::compiler {

/// The definition that a unit gives guests for `symbol`, or null.
const llvm::GlobalValue* find_definition(Program& program, llvm::StringRef symbol);

/// Whether guests have their own of this variable, by its annotation or its kind.
bool belongs_to_guest(const llvm::GlobalVariable& variable);

class Reach {
 public:
  Reach(Program& program, const Plan& plan);

  /// The definition that a reference stands for, or null if native code has it.
  const llvm::GlobalValue* definition(const llvm::GlobalValue& reference) const;

  llvm::SetVector<const llvm::GlobalValue*> definitions;
  llvm::SetVector<const llvm::GlobalValue*> references;  ///< to anything with a name outside its unit
  llvm::SetVector<const Object*> native_objects;
  llvm::SetVector<const Unit*> assembly;  ///< units whose file-scope assembly is needed
  llvm::StringSet<> named_by_native;
  std::vector<const llvm::Function*> constructors;  ///< of the guest's own variables, in the order to run them
  std::map<std::string, const Input*> missing;      ///< symbols whose libraries have no static form

 private:
  void follow(const llvm::GlobalValue& reference);
  void follow_native(const Symbol& symbol);
  void follow_symbol(llvm::StringRef symbol, bool weak);
  void follow_assembly(const Object& object, llvm::StringRef symbol);
  void define(const llvm::GlobalValue& global);
  void drain();

  Program& program_;
  const Plan& plan_;
  llvm::StringMap<const llvm::GlobalValue*> by_name_;
  llvm::StringSet<> followed_;
  std::size_t next_definition_ = 0;
  std::size_t next_object_ = 0;
};

}  // namespace mayfly::compiler

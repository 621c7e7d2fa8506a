// Reads the units that mayfly-cc left in objects.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include "linker/input.h"

namespace mayfly::compiler {

struct Unit {
  const Object* object;
  std::uint64_t id;
  std::unique_ptr<llvm::Module> module;  ///< with line tables alone, and no instrumentation
};

class Units {
 public:
  /// None, if some other compiler made the object.
  const std::deque<Unit>& in(const Object& object);
  const Unit& of(const llvm::GlobalValue& global) const { return *by_module_.at(global.getParent()); }
  llvm::LLVMContext& context() { return context_; }

 private:
  llvm::LLVMContext context_;
  std::map<const Object*, std::deque<Unit>> by_object_;
  std::map<const llvm::Module*, const Unit*> by_module_;
};

}  // namespace mayfly::compiler

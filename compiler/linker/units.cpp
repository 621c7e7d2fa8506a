#include "linker/units.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Object/ObjectFile.h>

#include "common/unit.h"
#include "linker/support.h"

namespace mayfly::compiler {
namespace {

std::string unit_bytes(const Object& object) {
  std::string bytes;
  if (llvm::identify_magic(object.bytes.getBuffer()) == llvm::file_magic::bitcode) {  // built with -flto
    llvm::LLVMContext context;
    for (llvm::BitcodeModule& part : checked(llvm::getBitcodeModuleList(object.bytes), object.name)) {
      auto module = checked(part.getLazyModule(context, /*ShouldLazyLoadMetadata=*/true, false), object.name);
      for (const llvm::GlobalVariable& variable : module->globals())
        if (variable.getSection() == unit_section)
          bytes += llvm::cast<llvm::ConstantDataSequential>(variable.getInitializer())->getRawDataValues();
    }
  } else if (auto elf = llvm::expectedToOptional(llvm::object::ObjectFile::createELFObjectFile(object.bytes))) {
    for (const llvm::object::SectionRef& section : (*elf)->sections())
      if (checked(section.getName(), object.name) == unit_section) bytes += checked(section.getContents(), object.name);
  }
  return bytes;
}

/// The runtimes of sanitizers and profilers stay on the host. A check that would have aborted traps instead.
void remove_instrumentation(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (const char* hook : {"instrument-function-entry", "instrument-function-exit",
                             "instrument-function-entry-inlined", "instrument-function-exit-inlined", "fentry-call"})
      function.removeFnAttr(hook);
    llvm::StringRef name = function.getName();
    if (!function.getReturnType()->isVoidTy() ||
        !(name.starts_with("llvm.instrprof.") || name.starts_with("__ubsan_handle_") || name.starts_with("__asan_") ||
          name.starts_with("__sanitizer_")))
      continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (!call) continue;
      if (call->doesNotReturn()) llvm::IRBuilder<>(call).CreateIntrinsic(llvm::Intrinsic::trap, {});
      call->eraseFromParent();
    }
  }
}

}  // namespace

const std::deque<Unit>& Units::in(const Object& object) {
  auto [found, is_new] = by_object_.try_emplace(&object);
  if (!is_new) return found->second;

  std::string bytes = unit_bytes(object);
  for (llvm::StringRef rest = bytes; !rest.empty();) {
    UnitHeader header{};
    std::memcpy(&header, rest.data(), std::min(sizeof header, rest.size()));
    rest = rest.substr(sizeof header);
    if (header.version != unit_version || header.size > rest.size())
      fail(object.name + " is damaged, or comes from another version of mayfly-cc; compile it again");
    auto module = checked(llvm::parseBitcodeFile({rest.take_front(header.size), object.name}, context_), object.name);
    rest = rest.substr(header.size);

    llvm::stripNonLineTableDebugInfo(*module);
    remove_instrumentation(*module);
    const Unit& unit = found->second.emplace_back(&object, header.id, std::move(module));
    by_module_[unit.module.get()] = &unit;
  }
  return found->second;
}

}  // namespace mayfly::compiler

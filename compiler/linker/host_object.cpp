// The structures that this writes are in <mayfly/stub.h>. Each of their members is one word.
#include "linker/host_object.h"

#include <llvm/IR/IRBuilder.h>
#include <mayfly/stub.h>

#include "linker/backend.h"

namespace mayfly::compiler {
namespace {

class HostObjectWriter {
 public:
  explicit HostObjectWriter(llvm::Module& module) : module_(module), builder_(module.getContext()) {}

  void add(const BuiltImage& image) {
    llvm::SmallVector<llvm::Constant*> globals;
    for (const HostGlobal& global : image.globals) globals.push_back(describe(global));
    llvm::Constant* described = variable(words<mayfly_image>(
        text(image.elf), word(image.elf.size()), variable(record(globals)), word(globals.size()), word(0), word(0)));
    for (const PlannedFunction& function : image.plan.functions) {
      llvm::GlobalVariable* link = variable(words<mayfly_link>(described, text(function.name), word(0)));
      link->setName(function.link_symbol);
      link->setLinkage(llvm::GlobalValue::ExternalLinkage);
      link->setVisibility(llvm::GlobalValue::HiddenVisibility);
    }
  }

 private:
  llvm::Constant* word(std::uint64_t value) { return builder_.getInt64(value); }
  llvm::Constant* record(llvm::ArrayRef<llvm::Constant*> members) {
    return llvm::ConstantStruct::getAnon(module_.getContext(), members);
  }

  template <class Struct, class... Members>
  llvm::Constant* words(Members*... members) {
    static_assert(sizeof(Struct) == sizeof...(Members) * sizeof(std::uint64_t));
    return record({members...});
  }

  llvm::GlobalVariable* variable(llvm::Constant* contents, bool is_constant = false) {
    auto* made = new llvm::GlobalVariable(module_, contents->getType(), is_constant, llvm::GlobalValue::PrivateLinkage,
                                          contents);
    made->setAlignment(llvm::Align(16));
    return made;
  }

  llvm::Constant* text(llvm::StringRef bytes) {
    return variable(llvm::ConstantDataArray::getString(module_.getContext(), bytes), true);
  }

  llvm::Constant* describe(const HostGlobal& global) {
    auto* host = llvm::cast<llvm::GlobalVariable>(module_.getOrInsertGlobal(global.symbol, builder_.getInt8Ty()));
    host->setThreadLocal(global.is_thread_local);
    llvm::ArrayRef<std::uint64_t> holes = llvm::ArrayRef(global.layout).drop_front();
    std::uint64_t element_size = global.layout.front();
    return words<mayfly_global>(text(global.name), global.is_thread_local ? word(0) : host,
                                global.is_thread_local ? locator(*host) : word(0), word(global.guest_address),
                                word(global.file_offset), word(global.guest_may_write),
                                word(global.size / element_size), word(element_size),
                                variable(llvm::ConstantDataArray::get(module_.getContext(), holes), true),
                                word(holes.size() * sizeof holes[0] / sizeof(mayfly_hole)));
  }

  /// A function that gives the address of the calling thread's `variable`.
  llvm::Constant* locator(llvm::GlobalVariable& variable) {
    auto* function = llvm::Function::Create(llvm::FunctionType::get(builder_.getPtrTy(), false),
                                            llvm::GlobalValue::PrivateLinkage, "locate", module_);
    function->setDoesNotThrow();
    builder_.SetInsertPoint(llvm::BasicBlock::Create(module_.getContext(), "", function));
    builder_.CreateRet(builder_.CreateThreadLocalAddress(&variable));
    return function;
  }

  llvm::Module& module_;
  llvm::IRBuilder<> builder_;
};

}  // namespace

std::string make_host_object(llvm::LLVMContext& context, llvm::ArrayRef<BuiltImage> images) {
  std::unique_ptr<llvm::Module> module = new_module(context);
  module->setPICLevel(llvm::PICLevel::BigPIC);
  HostObjectWriter writer(*module);
  for (const BuiltImage& image : images) writer.add(image);
  return emit_object(*module, llvm::Reloc::PIC_);
}

}  // namespace mayfly::compiler

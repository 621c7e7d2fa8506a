#include "linker/backend.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include "linker/support.h"

namespace mayfly::compiler {
namespace {

/// Each function's attributes name the processor that it was compiled for.
std::unique_ptr<llvm::TargetMachine> target_machine(llvm::Reloc::Model relocation) {
  llvm::Triple triple("x86_64-pc-linux-gnu");
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!target) fail(problem);
  llvm::TargetOptions options;
  options.FunctionSections = true;
  options.DataSections = true;
  options.UseInitArray = true;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(triple, "x86-64", "", options, relocation));
}

}  // namespace

void start_backend() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
}

std::unique_ptr<llvm::Module> new_module(llvm::LLVMContext& context) {
  auto machine = target_machine(llvm::Reloc::Static);
  auto module = std::make_unique<llvm::Module>("mayfly", context);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  return module;
}

void run_passes(llvm::Module& module, llvm::StringRef pipeline) {
  auto machine = target_machine(llvm::Reloc::Static);
  llvm::PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  llvm::PassBuilder builder(machine.get(), tuning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);

  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

std::string emit_object(llvm::Module& module, llvm::Reloc::Model relocation) {
  if (llvm::verifyModule(module, &llvm::errs())) fail("made an invalid module; this is a fault in Mayfly");
  auto machine = target_machine(relocation);
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream out(object);
  llvm::legacy::PassManager passes;
  passes.add(new llvm::TargetLibraryInfoWrapperPass(module.getTargetTriple()));
  machine->addPassesToEmitFile(passes, out, nullptr, llvm::CodeGenFileType::ObjectFile);
  passes.run(module);
  if (module.getContext().getDiagHandlerPtr()->HasErrors) fail("cannot compile a guest");
  return std::string(object);
}

}  // namespace mayfly::compiler

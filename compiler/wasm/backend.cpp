#include "wasm/backend.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/TargetMachine.h>

#include "wasm/function.h"
#include "wasm/glue.h"
#include "wasm/lowering.h"
#include "wasm/refusal.h"

#include <llvm-c/Target.h>

namespace mayfly::translator {
namespace {

std::unique_ptr<llvm::TargetMachine> target_machine(const Target& target, llvm::CodeGenOptLevel level) {
  const llvm::Triple triple("x86_64-unknown-none-elf");
  std::string problem;
  const llvm::Target* x86 = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!x86) refuse(problem);
  llvm::TargetOptions options;
  options.TrapUnreachable = true;
  options.NoTrapAfterNoreturn = true;
  return std::unique_ptr<llvm::TargetMachine>(x86->createTargetMachine(
      triple, "x86-64", "+" + llvm::join(target.features, ",+"), options, llvm::Reloc::PIC_, std::nullopt, level));
}

/// A second opinion on the types, should wabt's validator ever miss something.
void verify(const llvm::Module& module) {
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (llvm::verifyModule(module, &stream))
    refuse("the module is invalid: " + llvm::StringRef(problem).split('\n').first);
}

void optimize(llvm::Module& module, llvm::TargetMachine& machine, llvm::StringRef pipeline) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline)) refuse(toString(std::move(error)));
  passes.run(module, modules);
}

std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
  passes.run(module);
  return std::string(object);
}

std::string compile(const Plan& plan, llvm::CodeGenOptLevel level, llvm::StringRef pipeline,
                    llvm::function_ref<void(Builder&)> emit) {
  const auto machine = target_machine(plan.target, level);
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("wasm", context);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  Builder builder(plan, module);
  emit(builder);
  verify(module);
  optimize(module, *machine, pipeline);
  lower(builder);
  if (getenv("DUMP")) module.print(llvm::errs(), nullptr);  // TUNING
  return generate_code(module, *machine);
}

}  // namespace

void start_llvm() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmParser();
  LLVMInitializeX86AsmPrinter();
  // Each of these passes changes accesses even if they are volatile: one skips a load that a cmov would have made, and
  // the other splits a store.
  const std::array options{"mayfly-wasm", "-x86-cmov-converter-force-mem-operand=false", "-x86-disable-avoid-SFB"};
  llvm::cl::ParseCommandLineOptions(options.size(), options.data(), "", nullptr, nullptr, "TUNING");
}

std::string compile_part(const Plan& plan, const Part& part) {
  return compile(plan, llvm::CodeGenOptLevel::Aggressive, getenv("PIPE") ? getenv("PIPE") : "default<O2>",  // TUNING
                 [&](Builder& b) { translate_functions(b, part); });
}

std::string compile_glue(const Plan& plan) {
  return compile(plan, llvm::CodeGenOptLevel::None, "function(early-cse)", emit_glue);
}

}  // namespace mayfly::translator

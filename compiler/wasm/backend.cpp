#include "wasm/backend.h"

#include <llvm-c/Target.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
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
#include "wasm/segue.h"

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
  // As addPassesToEmitFile does, with two passes of our own.
  auto* machine_code = new llvm::MachineModuleInfoWrapperPass(&machine);
  llvm::TargetPassConfig* stages = machine.createPassConfig(passes);
  stages->setDisableVerify(true);
  passes.add(stages);
  passes.add(machine_code);
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  stages->addISelPasses();
  passes.add(new_short_address_widening());
  stages->addMachinePasses();
  stages->setInitialized();
  passes.add(new_short_address_encoding());
  machine.addAsmPrinter(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile,
                        machine_code->getMMI().getContext());
  passes.add(llvm::createFreeMachineFunctionPass());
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
  module.setDataLayout(machine->createDataLayout().getStringRepresentation() + short_address_layout);
  Builder builder(plan, module);
  emit(builder);
  verify(module);
  optimize(module, *machine, pipeline);
  lower(builder);
  optimize(module, *machine, "function(dce)");
  return generate_code(module, *machine);
}

}  // namespace

void start_llvm() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmParser();
  LLVMInitializeX86AsmPrinter();
  const std::array options{
      "mayfly-wasm",
      // These two passes change even volatile accesses: one skips the load of a cmov, and the other splits a store.
      "-x86-cmov-converter=false",
      "-x86-disable-avoid-SFB",
      "-inline-threshold=600",
  };
  llvm::cl::ParseCommandLineOptions(options.size(), options.data());
}

std::string compile_part(const Plan& plan, const Part& part) {
  // Wasm has been optimised once already. What is left is to inline across its source files, and to tidy up after that.
  // LLVM's full pipeline takes much longer, and its code is no faster.
  constexpr const char* pipeline =
      "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>),ipsccp,"
      "cgscc(inline,function-attrs,function(early-cse<memssa>,jump-threading,correlated-propagation,simplifycfg,"
      "instcombine<no-verify-fixpoint>,loop-mssa(licm),gvn,adce,simplifycfg)),elim-avail-extern,globaldce";
  return compile(plan, llvm::CodeGenOptLevel::Aggressive, pipeline, [&](Builder& b) { translate_functions(b, part); });
}

std::string compile_glue(const Plan& plan) {
  return compile(plan, llvm::CodeGenOptLevel::None, "function(early-cse)", emit_glue);
}

}  // namespace mayfly::translator

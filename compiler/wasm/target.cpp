#include "wasm/target.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <array>

#include "wasm/refusal.h"

namespace mayfly::translator {
namespace {

constexpr std::array required_features{"cx16", "popcnt", "sahf", "sse3", "ssse3", "sse4.1", "sse4.2"};

// Only what helps Wasm, so that a compiled module runs on as many machines as it can. AVX-512 is left out because LLVM
// would merge a load into a masked instruction, which does not fault in the lanes that it masks.
constexpr std::array optional_features{"avx", "avx2", "bmi", "bmi2", "lzcnt", "movbe"};

llvm::StringMap<bool> features_of(const std::string& cpu) {
  if (llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) == llvm::X86::CK_None)
    refuse("there is no x86-64 CPU named '" + cpu + "'");
  llvm::SmallVector<llvm::StringRef> names;
  llvm::X86::getFeaturesForCPU(cpu, names);
  llvm::StringMap<bool> features;
  for (const llvm::StringRef name : names) {
    features[name] = true;
    llvm::X86::updateImpliedFeatures(name, true, features);
  }
  return features;
}

}  // namespace

Target Target::resolve(const std::string& cpu, bool segue) {
  const bool native = cpu == "native";
  const llvm::StringMap<bool> has = native ? llvm::sys::getHostCPUFeatures() : features_of(cpu);
  Target target{.cpu = native ? llvm::sys::getHostCPUName().str() : cpu, .segue = segue};
  for (const char* feature : required_features) {
    if (!has.lookup(feature)) refuse("the CPU '" + cpu + "' is below x86-64-v2: it has no " + feature);
    target.features.emplace_back(feature);
  }
  for (const char* feature : optional_features)
    if (has.lookup(feature)) target.features.emplace_back(feature);
  return target;
}

}  // namespace mayfly::translator

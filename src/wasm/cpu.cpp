#include "wasm/cpu.h"

#include <cpuid.h>
#ifndef _Bool
#define _Bool bool  // NOLINT(bugprone-reserved-identifier): glibc's header is written for C
#endif
#include <sys/platform/x86.h>

#include <algorithm>
#include <sstream>

#include "base/failure.h"

namespace mayfly::core::wasm {
namespace {

struct Feature {
  std::string_view name;  // LLVM's
  unsigned index;         // glibc's, which also knows whether Linux has the feature switched on
};

/// x86-64-v4 and all below it, from which the compiler chooses.
constexpr Feature known_features[]{
    {"cx16", x86_cpu_CMPXCHG16B},   {"popcnt", x86_cpu_POPCNT},     {"sahf", x86_cpu_LAHF64_SAHF64},
    {"sse3", x86_cpu_SSE3},         {"ssse3", x86_cpu_SSSE3},       {"sse4.1", x86_cpu_SSE4_1},
    {"sse4.2", x86_cpu_SSE4_2},     {"avx", x86_cpu_AVX},           {"avx2", x86_cpu_AVX2},
    {"bmi", x86_cpu_BMI1},          {"bmi2", x86_cpu_BMI2},         {"f16c", x86_cpu_F16C},
    {"fma", x86_cpu_FMA},           {"lzcnt", x86_cpu_LZCNT},       {"movbe", x86_cpu_MOVBE},
    {"avx512f", x86_cpu_AVX512F},   {"avx512bw", x86_cpu_AVX512BW}, {"avx512cd", x86_cpu_AVX512CD},
    {"avx512dq", x86_cpu_AVX512DQ}, {"avx512vl", x86_cpu_AVX512VL},
};

bool has_feature(std::string_view name) {
  const auto* known = std::ranges::find(known_features, name, &Feature::name);
  return known != std::end(known_features) && x86_cpu_active(known->index);
}

/// The vendor, family and model, which "native" tunes for.
std::string cpu_model() {
  unsigned signature = 0;
  unsigned vendor = 0;
  unsigned unused = 0;
  __get_cpuid_max(0, &vendor);
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  return formatted("{:x} {:x}", vendor, signature);
}

}  // namespace

void require_cpu_features(std::string_view features) {
  std::string missing;
  std::istringstream names{std::string(features)};
  for (std::string name; std::getline(names, name, ',');)
    if (!has_feature(name)) missing += (missing.empty() ? "" : ", ") + printable(name);
  if (!missing.empty())
    fail(Status::bad_image,
         "the module was compiled for a CPU with {}, which this one lacks; compile it again with "
         "another -march",
         missing);
}

std::string cpu_identity() {
  std::string identity = cpu_model();
  for (const Feature& feature : known_features)
    if (x86_cpu_active(feature.index)) identity += formatted(",{}", feature.name);
  return identity;
}

}  // namespace mayfly::core::wasm

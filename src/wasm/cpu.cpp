#include "wasm/cpu.h"

#include <cpuid.h>
#ifndef _Bool
#define _Bool bool  // NOLINT(bugprone-reserved-identifier): glibc's header is written for C
#endif
#include <sys/platform/x86.h>

#include <map>
#include <sstream>

#include "base/failure.h"

namespace mayfly::core::wasm {
namespace {

struct Leaf {
  Leaf(unsigned number, unsigned subleaf) { __get_cpuid_count(number, subleaf, &eax, &ebx, &ecx, &edx); }

  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

/// The extensions that LLVM may choose instructions from, and whether each is usable here. It has others, such as AES
/// and XSAVE, but emits those only for intrinsics that no Wasm instruction becomes.
std::map<std::string_view, bool> find_features() {
  const Leaf newer(7, 1);  // than glibc 2.36
  const auto with_avx = [](unsigned word, unsigned bit) { return CPU_FEATURE_ACTIVE(AVX) && (word >> bit & 1); };
  const bool avx10 = CPU_FEATURE_ACTIVE(AVX512F) && with_avx(newer.edx, 19);
  const bool apx = with_avx(newer.edx, 21);
  // clang-format off
  return {
#define HAS(llvm_name, glibc_name) {llvm_name, x86_cpu_active(x86_cpu_##glibc_name)}
      HAS("sse3", SSE3), HAS("ssse3", SSSE3), HAS("sse4.1", SSE4_1), HAS("sse4.2", SSE4_2), HAS("crc32", SSE4_2),
      HAS("popcnt", POPCNT), HAS("cx16", CMPXCHG16B), HAS("sahf", LAHF64_SAHF64), HAS("movbe", MOVBE),
      HAS("lzcnt", LZCNT), HAS("bmi", BMI1), HAS("bmi2", BMI2), HAS("adx", ADX), HAS("pclmul", PCLMULQDQ),
      HAS("sse4a", SSE4A), HAS("xop", XOP), HAS("fma4", FMA4), HAS("tbm", TBM), HAS("gfni", GFNI),
      HAS("avx", AVX), HAS("avx2", AVX2), HAS("f16c", F16C), HAS("fma", FMA), HAS("vpclmulqdq", VPCLMULQDQ),
      HAS("avxvnni", AVX_VNNI), HAS("avx512f", AVX512F), HAS("avx512cd", AVX512CD), HAS("avx512dq", AVX512DQ),
      HAS("avx512bw", AVX512BW), HAS("avx512vl", AVX512VL), HAS("avx512ifma", AVX512_IFMA),
      HAS("avx512vbmi", AVX512_VBMI), HAS("avx512vbmi2", AVX512_VBMI2), HAS("avx512vnni", AVX512_VNNI),
      HAS("avx512bitalg", AVX512_BITALG), HAS("avx512vpopcntdq", AVX512_VPOPCNTDQ), HAS("avx512bf16", AVX512_BF16),
      HAS("avx512fp16", AVX512_FP16),
#undef HAS
      {"avxifma", with_avx(newer.eax, 23)}, {"avxvnniint8", with_avx(newer.edx, 4)},
      {"avxneconvert", with_avx(newer.edx, 5)}, {"avxvnniint16", with_avx(newer.edx, 10)},
      {"avx10.1", avx10}, {"avx10.2", avx10 && (Leaf(0x24, 0).ebx & 0xff) >= 2},
      {"egpr", apx}, {"push2pop2", apx}, {"ppx", apx}, {"ndd", apx}, {"ccmp", apx}, {"nf", apx}, {"cf", apx}, {"zu", apx},
  };
  // clang-format on
}

const std::map<std::string_view, bool>& known_features() {
  static const auto* const features = new auto(find_features());  // never destroyed: calls may outlast main
  return *features;
}

}  // namespace

void require_cpu_features(std::string_view features) {
  std::string missing;
  std::istringstream names{std::string(features)};
  for (std::string name; std::getline(names, name, ',');)
    if (const auto known = known_features().find(name); known != known_features().end() && !known->second)
      missing += (missing.empty() ? "" : ", ") + name;
  if (!missing.empty())
    fail(Status::bad_image,
         "the module was compiled for a CPU with {}, which this one lacks; compile it again with "
         "another -march",
         missing);
}

std::string cpu_identity() {
  std::string identity = formatted("{:x} {:x}", Leaf(0, 0).ebx, Leaf(1, 0).eax);  // the vendor, and the model
  for (const auto& [name, is_usable] : known_features())
    if (is_usable) identity += formatted(",{}", name);
  return identity;
}

}  // namespace mayfly::core::wasm

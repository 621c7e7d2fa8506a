// The guest code that is built into the library.
#pragma once

#include <cstddef>
#include <span>

extern "C" const std::byte mayfly_kvm_gate[], mayfly_kvm_gate_end[];
extern "C" const std::byte mayfly_process_gate[], mayfly_process_gate_end[];
extern "C" const std::byte mayfly_supervisor[], mayfly_supervisor_end[];
extern "C" const std::byte mayfly_engine[], mayfly_engine_end[];
extern "C" const std::byte mayfly_vdso[], mayfly_vdso_end[];

namespace mayfly::core::embedded {

inline std::span<const std::byte> kvm_gate() { return {mayfly_kvm_gate, mayfly_kvm_gate_end}; }
inline std::span<const std::byte> process_gate() { return {mayfly_process_gate, mayfly_process_gate_end}; }
inline std::span<const std::byte> supervisor() { return {mayfly_supervisor, mayfly_supervisor_end}; }
inline std::span<const std::byte> engine() { return {mayfly_engine, mayfly_engine_end}; }
inline std::span<const std::byte> vdso() { return {mayfly_vdso, mayfly_vdso_end}; }

}  // namespace mayfly::core::embedded

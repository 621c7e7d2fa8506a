// mayfly doctor: what this machine offers guests, and how to mend what it lacks.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <iostream>

#include <mayfly/runtime.hpp>

#include "base/failure.h"
#include "cli/commands.h"
#include "image/debug_info.h"
#include "vm/kvm/bare_guest.h"
#include "vm/process/process_machine.h"

namespace mayfly::cli {
namespace {

using core::fail;
using core::formatted;

// Each of these describes one thing, or fails with what is wrong and its remedy.

std::string describe_backend() {
  const Result<BackendChoice> choice = backend();
  if (!choice) throw core::Failure(choice.error());
  return choice->summary;
}

std::string vector_state(std::uint64_t xcr0) {
  constexpr std::uint64_t avx = 1 << 2;
  constexpr std::uint64_t avx512 = 7 << 5;
  return formatted("x87, SSE{}{}", xcr0 & avx ? ", AVX" : "", xcr0 & avx512 ? ", AVX-512" : "");
}

std::string describe_kvm() {
  const core::kvm::Device& device = core::kvm::Device::get();
  return formatted("{}\nvector state: {}\nprotection keys: {}\na bare exit: {:.1f} us", core::kvm::Device::summary(),
                   vector_state(device.xcr0()), device.has_protection_keys() ? "yes" : "no",
                   core::kvm::bare_exit_microseconds());
}

std::string describe_process_backend() try {
  core::process::probe();
  return "a process can be confined by seccomp";
} catch (const core::Failure& failure) {
  fail(Status::unavailable, "{}\nit needs Linux 5.9, and leave to use seccomp, pidfd_open, memfd_create and execveat",
       failure.what());
}

std::string describe_budget() {
  const Budget limits = budget();
  return formatted(
      "{} MiB, {} descriptors, {} shells\nit follows the cgroup's or the machine's memory, and `ulimit -n`",
      limits.memory_bytes >> 20, limits.descriptors, limits.shells);
}

std::string describe_libdw() {
  if (!core::DebugInfo::is_available())
    fail(Status::unavailable, "faults will name no file and line; install libdw1 (elfutils)");
  return "faults name their file and line";
}

bool succeeds(const char* const* command) {
  pid_t child = 0;
  int status = -1;
  std::cout.flush();
  if (posix_spawn(&child, command[0], nullptr, nullptr, const_cast<char* const*>(command), environ) == 0)
    waitpid(child, &status, 0);
  return status == 0;
}

std::string describe_compiler() {
  const std::filesystem::path driver = std::filesystem::read_symlink("/proc/self/exe").replace_filename("mayfly-cc");
  if (!exists(driver)) fail(Status::unavailable, "it is not beside this program; build with -DMAYFLY_COMPILER=ON");
  const std::array<const char*, 7> command{driver.c_str(), "-fsyntax-only", "-include",
                                           "virtine.h",    "-xc",           "/dev/null"};
  if (!succeeds(command.data()))
    fail(Status::unavailable, "it cannot run clang with its plugin; install clang-22 and lld-22");
  return "it runs clang with its plugin";
}

bool examine(const char* subject, std::string (*describe)()) {
  const Result<std::string> finding = core::guarded(describe);
  const std::string label = formatted("{:9}{:17}", finding ? "ok" : "missing", subject);
  std::cout << label;
  for (const char letter : finding ? *finding : finding.error().message) {
    std::cout << letter;
    if (letter == '\n') std::cout << std::string(label.size(), ' ');
  }
  std::cout << '\n';
  return finding.has_value();
}

}  // namespace

int doctor() {
  const bool can_run_guests = examine("backend", describe_backend);
  examine("KVM", describe_kvm);
  examine("process backend", describe_process_backend);
  examine("budget", describe_budget);
  examine("libdw", describe_libdw);
  examine("mayfly-cc", describe_compiler);
  return can_run_guests ? 0 : 1;
}

}  // namespace mayfly::cli

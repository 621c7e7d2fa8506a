#include "call/diagnosis.h"

#include <algorithm>
#include <csignal>

#include "layout.h"

namespace mayfly::core {
namespace {

Error fault(FaultKind kind, std::uint64_t address, int signal, std::string message) {
  return {.status = Status::fault, .message = std::move(message), .fault = Fault{kind, address}, .signal = signal};
}

const char* verb_for(Access wanted) {
  if (wanted == Access::read_execute) return "jumped to";
  return wanted == Access::read_write ? "wrote to" : "read from";
}

Error page_fault(const Exit& exit, const Limits& limits) {
  const std::uint64_t address = raw(exit.address);
  const std::string deed = formatted("the guest {} {:#x}", verb_for(exit.wanted), address);
  if (address < MAYFLY_IMAGE_BEGIN) return fault(FaultKind::null_access, address, SIGSEGV, "null access: " + deed);
  if (address >= MAYFLY_IMAGE_END && address < MAYFLY_STACK_TOP - limits.stack_bytes)
    return fault(
        FaultKind::stack_overflow, address, SIGSEGV,
        formatted("stack overflow: the guest needed more than its {} of stack", size_text(limits.stack_bytes)));
  return fault(FaultKind::bad_access, address, SIGSEGV, "bad memory access: " + deed);
}

}  // namespace

Error diagnose(const Exit& exception, const Registers& registers, const Limits& limits) {
  const std::uint64_t rip = registers[Registers::rip];
  switch (exception.vector) {
    case Vector::page_fault:
      return page_fault(exception, limits);
    case Vector::divide:
      return fault(FaultKind::division_by_zero, rip, SIGFPE, "division by zero, or a quotient that overflows");
    case Vector::invalid_opcode:
      return fault(FaultKind::bad_instruction, rip, SIGILL, "bad instruction, or a trap");
    case Vector::debug:
    case Vector::breakpoint:
      return fault(FaultKind::breakpoint, rip, SIGTRAP, "the guest hit a breakpoint");
    case Vector::x87:
    case Vector::simd:
      return fault(FaultKind::floating_point, rip, SIGFPE, "floating-point exception");
    case Vector::alignment:
      return fault(FaultKind::bad_access, rip, SIGBUS, "bad memory access: the guest used a misaligned address");
    default:
      return fault(FaultKind::bad_access, rip, SIGSEGV,
                   "protection fault: the guest used a wild or misaligned address, or a privileged instruction");
  }
}

Error protocol_fault(std::string message) { return fault(FaultKind::protocol, 0, SIGSYS, std::move(message)); }

std::string timeout_message(const Deadline& deadline) {
  if (Clock::now() >= deadline.end)
    return formatted("timeout: the call passed its deadline of {}", duration_text(deadline.timeout));
  return formatted("timeout: the call used up its {} of CPU time", duration_text(deadline.cpu_time));
}

void blame_memory_limit(Error& error, const Limits& limits) {
  const bool gave_up =
      error.fault && (error.fault->kind == FaultKind::null_access || error.fault->kind == FaultKind::abort);
  if (!gave_up) return;
  error.status = Status::out_of_memory;
  error.message = formatted("out of memory: the guest reached its limit of {}; then {}", size_text(limits.memory_bytes),
                            error.message);
}

std::string frame_text(const Frame& frame) {
  const std::string name = frame.function.empty() ? formatted("{:#x}", frame.address) : printable(frame.function);
  return frame.file.empty() ? name : formatted("{} ({}:{})", name, printable(frame.file), frame.line);
}

// A library without line numbers is seldom what the reader wants to know about, so this also names its caller.
std::string place_text(std::span<const Frame> backtrace) {
  if (backtrace.empty()) return {};
  const auto known = std::ranges::find_if(backtrace, [](const Frame& frame) { return !frame.file.empty(); });
  if (known == backtrace.begin() || known == backtrace.end()) return ", in " + frame_text(backtrace.front());
  return formatted(", in {}, called from {}", frame_text(*std::prev(known)), frame_text(*known));
}

std::string output_text(std::string_view output) {
  while (output.ends_with('\n')) output.remove_suffix(1);
  return output.empty() ? std::string() : formatted("; the guest printed \"{}\"", printable(output));
}

}  // namespace mayfly::core

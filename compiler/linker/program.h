#pragma once

#include <array>
#include <filesystem>

#include "linker/command.h"
#include "linker/host_link.h"
#include "linker/libraries.h"
#include "linker/units.h"

namespace mayfly::compiler {

/// What stubs and <virtine.h> call. libmayfly defines these for the host, and guest/native those that guests can reach.
inline constexpr std::array<llvm::StringLiteral, 8> runtime_symbols = {
    "mayfly_stub_call", "mayfly_stub_raise",   "mayfly_stub_step",      "mayfly_try_begin",
    "mayfly_try_end",   "virtine_last_status", "virtine_error_message", "virtine_output"};

/// All that the images of one link share.
struct Program {
  Program(Command& link_command, const HostLink& host_link, Scratch& files)
      : command(link_command), host(host_link), scratch(files), libraries(command, host, scratch) {}

  Command& command;
  const HostLink& host;
  Scratch& scratch;
  GuestLibraries libraries;
  Units units;
};

}  // namespace mayfly::compiler

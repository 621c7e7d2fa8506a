#include "cli/wasm_file.h"

#include <unistd.h>

#include <cstring>
#include <fstream>

#include "base/file.h"
#include "image/elf_file.h"
#include "wasm.h"

namespace mayfly::cli {

FileKind kind_of(const std::filesystem::path& file) {
  Elf64_Ehdr start{};
  if (std::error_code unknown; is_regular_file(file, unknown))
    std::ifstream(file).read(reinterpret_cast<char*>(&start), sizeof start);
  if (std::memcmp(start.e_ident, ELFMAG, SELFMAG) != 0) {
    const bool is_wasm = std::memcmp(start.e_ident, "\0asm", 4) == 0 || file.extension() == ".wat";
    return is_wasm ? FileKind::wasm : FileKind::other;
  }
  if (start.e_type != ET_DYN) return FileKind::other;
  const Result<bool> is_module = core::guarded([&] {
    const auto bytes = core::read_file(file, "the file", core::wasm::most_compiled_bytes);
    return core::ElfFile(bytes).section(MAYFLY_WASM_HEADER_SECTION).has_value();
  });
  return is_module.value_or(false) ? FileKind::compiled_wasm : FileKind::other;
}

core::wasm::CompileExtras with_progress() {
  return {.progress_descriptor = isatty(STDERR_FILENO) ? std::optional(STDERR_FILENO) : std::nullopt};
}

}  // namespace mayfly::cli

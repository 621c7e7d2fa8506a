// mayfly-ld: clang runs this as its linker. It makes the images of the program's annotated functions, and then runs
// the real linker with those and libmayfly added. Any other link goes to the real linker untouched.
#include <llvm/Support/Program.h>

#include "common/installation.h"
#include "linker/backend.h"
#include "linker/host_object.h"

namespace mayfly::compiler {
namespace {

/// Looks where clang would have looked.
std::string find_real_linker() {
  const char* chosen = std::getenv(linker_variable);
  const char* prefixes = std::getenv(prefixes_variable);
  std::string name = chosen ? chosen : "ld";
  llvm::SmallVector<llvm::StringRef> folders;
  llvm::SplitString(prefixes ? prefixes : "", folders, ":");
  folders.emplace_back(MAYFLY_LLVM_BIN);
  auto path = llvm::sys::findProgramByName(name, folders);
  if (!path) path = llvm::sys::findProgramByName(name);
  if (!path) fail("cannot find the linker '" + name + "'");
  return *path;
}

bool uses_runtime(const HostLink& host) {
  return llvm::any_of(runtime_symbols, [&](llvm::StringRef symbol) {
    return !llvm::all_of(llvm::make_pointee_range(host.resolution(symbol).mentions), is_shared);
  });
}

bool links_file(const Command& command, llvm::StringRef prefix) {
  return llvm::any_of(command.items,
                      [&](const Command::Item& item) { return item.input->file_name().starts_with(prefix); });
}

/// An executable holds the runtime and exports it. Shared libraries use that one if it is there, and otherwise share
/// libmayfly.so. So a process has one pool of guests, and a thread has one last status.
Arguments runtime_arguments(const Command& command) {
  std::string folder = executable_folder().parent_path();
  if (command.shared) return {folder + "/libmayfly.so", "-rpath", folder};

  Arguments arguments = {"--start-group",
                         folder + "/libmayfly.a",
                         links_file(command, "libstdc++.a") ? "-l:libstdc++.a" : "-lstdc++",
                         "-lm",
                         links_file(command, "libgcc_s.") ? "-lgcc_s" : "-lgcc_eh",
                         "-lgcc",
                         "-lc",
                         "--end-group"};
  for (llvm::StringRef symbol : runtime_symbols)
    arguments.insert(arguments.begin(), {"--undefined=" + symbol.str(), "--export-dynamic-symbol=" + symbol.str()});
  return arguments;
}

void report(const BuiltImage& image) {
  auto listed = [](const auto& items) { return items.empty() ? "none" : llvm::join(items, ", "); };
  llvm::SmallVector<std::string> globals;
  for (const HostGlobal& global : image.globals)
    globals.push_back(global.name + " (" + std::to_string(global.size) + " bytes)");
  llvm::errs() << "image of " << image.plan.title() << ": " << image.elf.size() << " bytes\n"
               << "  libraries: " << listed(image.libraries) << "\n"
               << "  copied globals: " << listed(globals) << "\n";
}

bool link(Arguments given) {
  std::string linker = find_real_linker();
  Command command(given);
  HostLink host(command);
  if (!command.relocatable) check_promises(host);
  if (command.relocatable || !uses_runtime(host)) {
    given.insert(given.begin(), linker);
    become(given);
  }

  start_backend();
  Scratch scratch;
  Program program(command, host, scratch);
  std::vector<BuiltImage> images;
  for (const Plan& plan : plan_images(program)) {
    images.push_back(build_image(program, plan));
    if (std::getenv(report_variable)) report(images.back());
  }

  Arguments added = {scratch.write("images.o", make_host_object(program.units.context(), images))};
  if (command.shared) added.insert(added.end(), {"-z", "nodelete"});  // snapshots refer to the images for good
  if (!host.resolution(runtime_symbols[0]).definer) llvm::append_range(added, runtime_arguments(command));
  Arguments arguments = command.arguments;
  auto last_files = llvm::find_if(arguments, [](llvm::StringRef argument) { return argument.contains("/crtend"); });
  arguments.insert(last_files, added.begin(), added.end());
  return scratch.run({linker, scratch.response_file(arguments)});
}

}  // namespace
}  // namespace mayfly::compiler

int main(int argc, char** argv) try {
  return mayfly::compiler::link({argv + 1, argv + argc}) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  llvm::errs() << "mayfly-ld: error: " << error.what() << "\n";
  return EXIT_FAILURE;
}

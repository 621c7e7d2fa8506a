#include "linker/image.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Object/ELFObjectFile.h>

#include "common/installation.h"
#include "linker/backend.h"

namespace mayfly::compiler {
namespace {

using Elf = llvm::object::ELF64LEObjectFile;

Elf parse_elf(const std::string& bytes) { return checked(Elf::create({bytes, "image"}), "a guest image"); }

/// Whether a program has anything that only the C library's start-up would see to.
bool needs_c_start_up(const std::string& bytes) {
  Elf elf = parse_elf(bytes);
  return llvm::any_of(elf.sections(), [](llvm::object::ELFSectionRef section) {
    return (section.getFlags() & llvm::ELF::SHF_TLS) ||
           llvm::is_contained<unsigned>({llvm::ELF::SHT_INIT_ARRAY, llvm::ELF::SHT_PREINIT_ARRAY, llvm::ELF::SHT_RELA},
                                        section.getType());
  });
}

class ImageLinker {
 public:
  ImageLinker(Program& program, const Plan& plan, const Reach& reach, const std::string& object)
      : program_(program), plan_(plan), reach_(reach), inputs_{program.scratch.write("guest.o", object)} {
    for (const Symbol& symbol : symbols_of({object, "guest.o"})) {
      if (symbol.defined) continue;
      if (reach.missing.contains(symbol.name)) refuse_missing(symbol.name);
      const Object* provider = program.libraries.provider(symbol.name);
      has_c_library_ |= provider && program.libraries.standard().contains(provider->input);
    }
    // Only objects that are known to be native go to lld, so it can never take the host's form of a unit.
    inputs_.emplace_back("--start-lib");
    for (const Object* native : reach.native_objects)
      if (!program.libraries.is_system(*native->input))
        inputs_.push_back(program.scratch.write(native->name, native->bytes.getBuffer()));
    inputs_.emplace_back("--end-lib");
    inputs_.push_back(executable_folder() / "libguest.a");
    for (const Input* archive : program.libraries.helpers()) inputs_.push_back(archive->path());
  }

  std::string link() {
    if (!has_c_library_) {
      if (std::optional<std::string> bare = run_lld(inputs_); bare && !needs_c_start_up(*bare)) return *bare;
      has_c_library_ = true;
    }
    Arguments arguments = {"--wrap=main", system_file("crt1.o"), system_file("crti.o"), system_file("crtbeginT.o")};
    llvm::append_range(arguments, inputs_);
    system_file("libc.a");
    for (const Input* archive : program_.libraries.standard()) arguments.push_back(archive->path());
    arguments.insert(arguments.end(), {system_file("crtend.o"), system_file("crtn.o")});
    if (std::optional<std::string> elf = run_lld(arguments)) return *elf;

    for (const auto& [symbol, library] : reach_.missing)
      if (errors_.contains("symbol: " + llvm::demangle(symbol) + "\n")) refuse_missing(symbol);
    fail("cannot link the guest of " + plan_.title() + ":\n" + llvm::StringRef(errors_).rtrim());
  }

  std::vector<std::string> libraries() const {
    llvm::SetVector<const Input*> used;
    for (const llvm::GlobalValue* global : reach_.definitions) used.insert(program_.units.of(*global).object->input);
    for (const Object* native : reach_.native_objects)
      if (has_c_library_ || !program_.libraries.standard().contains(native->input)) used.insert(native->input);
    if (has_c_library_) used.insert_range(program_.command.open(system_file("libc.a")));
    std::vector<std::string> names;
    for (const Input* input : used)
      if (input->kind() == Input::Kind::archive) names.push_back(input->file_name());
    return names;
  }

 private:
  std::string system_file(const std::string& name) const {
    std::string path = program_.command.find(name);
    if (path.empty()) fail("the guest of " + plan_.title() + " needs " + name + ", which is not in the library path");
    return path;
  }

  [[noreturn]] void refuse_missing(const std::string& symbol) const {
    const Input& library = *reach_.missing.at(symbol);
    fail(plan_.title() + " reaches '" + llvm::demangle(symbol) + "' in " + library.path() +
         ", but a guest needs the library's static form, and there is no lib" + library.library_name() +
         ".a beside it or in the library path");
  }

  std::optional<std::string> run_lld(Arguments arguments) {
    std::string output = program_.scratch.path("image");
    arguments.insert(arguments.end(), {"-static", "--gc-sections", "--eh-frame-hdr", "-z", "norelro", "-z",
                                       "noexecstack", "-o", output});
    if (!program_.scratch.run({MAYFLY_LLVM_BIN "/ld.lld", program_.scratch.response_file(arguments)}, &errors_))
      return std::nullopt;
    return read_file(output);
  }

  Program& program_;
  const Plan& plan_;
  const Reach& reach_;
  Arguments inputs_;
  bool has_c_library_ = false;
  std::string errors_;
};

/// Keeps the globals that are still in the finished image, and notes where they are.
std::vector<HostGlobal> locate_globals(const std::vector<HostGlobal>& candidates, const std::string& bytes) {
  Elf elf = parse_elf(bytes);
  llvm::StringMap<llvm::object::ELFSymbolRef> symbols;
  for (llvm::object::ELFSymbolRef symbol : elf.symbols())
    if (symbol.getBinding() != llvm::ELF::STB_LOCAL) symbols.try_emplace(llvm::cantFail(symbol.getName()), symbol);

  std::vector<HostGlobal> globals;
  std::vector<std::string> problems;
  for (HostGlobal global : candidates) {
    auto found = symbols.find(global.symbol);
    if (found == symbols.end()) continue;
    if (!global.problem.empty()) problems.push_back(global.problem);
    global.guest_address = llvm::cantFail(found->second.getAddress());
    llvm::object::ELFSectionRef section = *llvm::cantFail(found->second.getSection());
    if (global.read_at_start_up)
      global.file_offset = section.getOffset() + (global.guest_address - section.getAddress());
    globals.push_back(std::move(global));
  }
  if (!problems.empty()) fail(llvm::join(problems, "\nmayfly-ld: error: "));
  return globals;
}

}  // namespace

BuiltImage build_image(Program& program, const Plan& plan) {
  Reach reach(program, plan);
  GuestModule guest = make_guest_module(program, plan, reach);
  std::vector<HostGlobal> globals = settle_globals(program, plan, reach, guest);
  // Functions that were compiled with -O0 or -Os carry attributes that say so.
  run_passes(*guest.module, "default<O2>");

  ImageLinker linker(program, plan, reach, emit_object(*guest.module, llvm::Reloc::Static));
  std::string elf = linker.link();
  globals = locate_globals(globals, elf);
  return {plan, std::move(elf), std::move(globals), linker.libraries()};
}

}  // namespace mayfly::compiler

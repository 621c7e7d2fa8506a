#include "linker/libraries.h"

#include <set>

#include <llvm/Support/Program.h>

namespace mayfly::compiler {
namespace {

namespace fs = std::filesystem;

/// Start-up files, sanitizers and the parts of a dynamic C library. A guest has its own of these, or none.
bool is_for_host_only(const Input& input) {
  static constexpr llvm::StringLiteral prefixes[] = {
      "crt1.",  "Scrt1.",       "gcrt1.",       "rcrt1.",          "crti.",     "crtn.",   "crtbegin",
      "crtend", "crtfastmath.", "libclang_rt.", "libc_nonshared.", "libgcc_s.", "ld-linux"};
  std::string name = input.file_name();
  return llvm::any_of(prefixes, [&](llvm::StringRef prefix) { return name.starts_with(prefix); });
}

/// The .pc file that describes a library. Its name is often, but not always, the library's: -lz is in zlib.pc.
std::string find_package(const Input& archive) {
  const char* variable = std::getenv("PKG_CONFIG_PATH");
  std::vector<fs::path> folders;
  for (llvm::StringRef folder : llvm::split(variable ? variable : "", ':')) folders.emplace_back(folder.str());
  fs::path home = fs::path(archive.path()).parent_path();
  folders.insert(folders.end(), {home / "pkgconfig", home / "../share/pkgconfig"});

  std::string name = archive.library_name();
  for (const fs::path& folder : folders) {
    std::error_code absent;
    for (const fs::path& file : {folder / ("lib" + name + ".pc"), folder / (name + ".pc")})
      if (fs::exists(file, absent)) return file;
    std::set<fs::path> files(fs::directory_iterator(folder, absent), {});
    for (const fs::path& file : files) {
      if (file.extension() != ".pc" || !fs::is_regular_file(file, absent)) continue;
      std::string text = "\n" + read_file(file);
      Arguments flags = split_words(llvm::StringRef(text).split("\nLibs:").second.split('\n').first);
      auto first_library = llvm::find_if(flags, [](const std::string& flag) { return flag.starts_with("-l"); });
      if (first_library != flags.end() && *first_library == "-l" + name) return file;
    }
  }
  return {};
}

}  // namespace

GuestLibraries::GuestLibraries(Command& command, const HostLink& host, Scratch& scratch)
    : command_(command), host_(host), scratch_(scratch) {
  helpers_.insert_range(command.open(command.find("libgcc.a")));
  for (const char* name : {"libstdc++.a", "libm.a", "libc.a", "libgcc_eh.a"})
    standard_.insert_range(command.open(command.find(name)));

  for (const Command::Item& item : command.items) {
    const Input& input = *item.input;
    if (is_for_host_only(input)) continue;
    if (input.kind() == Input::Kind::archive) archives_.insert(&input);
    if (input.kind() != Input::Kind::shared) continue;
    std::vector<const Input*> form = static_form(input);
    if (form.empty()) lacking_static_form_.insert(&input);
    static_forms_.insert_range(form);
    archives_.insert_range(form);
  }
  archives_.insert_range(standard_);
  archives_.insert_range(helpers_);
}

std::vector<const Input*> GuestLibraries::static_form(const Input& shared) {
  std::string folder = fs::absolute(shared.path()).parent_path();
  return command_.open(command_.find("lib" + shared.library_name() + ".a", {folder}));
}

const Object* GuestLibraries::provider(llvm::StringRef symbol) const {
  // Any object may hold a copy of one of libstdc++'s templates. Taking it from there would bring in that object's
  // constructors, which have nothing to do with the guest.
  if (host_.resolution(symbol).weak && symbol.starts_with("_Z"))
    for (const Input* archive : standard_)
      if (const Object* member = archive->member_defining(symbol)) return member;

  const Object* definer = host_.resolution(symbol).definer;
  if (definer && !is_shared(*definer) && !is_for_host_only(*definer->input)) return definer;
  for (const Input* archive : archives_)
    if (const Object* member = archive->member_defining(symbol)) return member;
  return nullptr;
}

const Input* GuestLibraries::library_without_static_form(llvm::StringRef symbol) const {
  const Object* definer = host_.resolution(symbol).definer;
  if (definer) return lacking_static_form_.contains(definer->input) ? definer->input : nullptr;
  auto is_definition = [&](const Symbol& candidate) { return candidate.defined && candidate.name == symbol; };
  for (const Input* dependency : lacking_static_form_)
    for (const Object* object : dependency->objects())
      if (llvm::any_of(object->symbols, is_definition)) return dependency;
  return nullptr;
}

void GuestLibraries::add_dependencies(const Input& archive) {
  if (archive.kind() != Input::Kind::archive || is_system(archive) || !asked_about_.insert(&archive).second) return;
  std::string package = find_package(archive);
  if (package.empty()) return;
  const char* chosen = std::getenv("PKG_CONFIG");
  auto program = llvm::sys::findProgramByName(chosen ? chosen : "pkg-config");
  if (!program) fail("cannot find pkg-config, which knows what " + archive.file_name() + " needs; install it");
  std::string flags;
  if (!scratch_.run({*program, "--static", "--libs", package}, &flags))
    fail("pkg-config cannot say what " + archive.file_name() + " needs:\n" + flags);

  Arguments folders;
  for (const std::string& flag : split_words(flags)) {
    if (flag.starts_with("-L")) folders.push_back(flag.substr(2));
    if (flag.ends_with(".a")) archives_.insert_range(command_.open(flag));
    if (!flag.starts_with("-l")) continue;
    std::string stem = "lib" + flag.substr(2);
    if (std::string path = command_.find(stem + ".a", folders); !path.empty()) {
      archives_.insert_range(command_.open(path));
    } else {
      for (const Input* shared : command_.open(command_.find(stem + ".so", folders)))
        lacking_static_form_.insert(shared);
    }
  }
}

}  // namespace mayfly::compiler

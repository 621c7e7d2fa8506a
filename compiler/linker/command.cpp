#include "linker/command.h"

#include <llvm/Support/FileSystem.h>

namespace mayfly::compiler {
namespace {

struct Option {
  std::string name;  ///< without dashes; empty for a file
  std::string value;
};

/// These take the next argument, which may well name a file that is no input.
bool takes_value(llvm::StringRef name) {
  return llvm::is_contained({"l",
                             "L",
                             "u",
                             "e",
                             "o",
                             "T",
                             "R",
                             "h",
                             "m",
                             "z",
                             "f",
                             "F",
                             "library",
                             "library-path",
                             "undefined",
                             "require-defined",
                             "entry",
                             "wrap",
                             "defsym",
                             "soname",
                             "rpath",
                             "rpath-link",
                             "plugin",
                             "dynamic-linker",
                             "script",
                             "version-script",
                             "dynamic-list",
                             "Map",
                             "retain-symbols-file",
                             "exclude-libs",
                             "export-dynamic-symbol",
                             "dependency-file"},
                            name);
}

std::vector<Option> options_of(const Arguments& arguments) {
  std::vector<Option> options;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    llvm::StringRef argument = arguments[index];
    auto [name, value] = argument.ltrim('-').split('=');
    if (!argument.starts_with('-')) {
      options.push_back({"", argument.str()});
    } else if (takes_value(name) && !argument.contains('=') && index + 1 < arguments.size()) {
      options.push_back({name.str(), arguments[++index]});
    } else if (argument.starts_with("-l") || argument.starts_with("-L") || argument.starts_with("-u")) {
      options.push_back({argument.substr(1, 1).str(), argument.substr(2).str()});
    } else if (!name.empty()) {
      options.push_back({name.str(), value.str()});
    }
  }
  return options;
}

}  // namespace

Command::Command(const Arguments& given) : arguments(with_response_files_expanded(given)) {
  std::vector<Option> options = options_of(arguments);
  for (const auto& [name, value] : options)
    if (name == "L" || name == "library-path") folders_.push_back(value);

  struct State {
    bool static_only = false;
    bool whole = false;
  };
  std::vector<State> states(1);
  for (const auto& [name, value] : options) {
    auto is = [&](std::initializer_list<llvm::StringRef> names) { return llvm::is_contained(names, name); };
    State& state = states.back();
    if (is({"", "l", "library"}))
      for (const Input* input : open(name.empty() ? value : locate("-l" + value, state.static_only)))
        items.push_back({input, state.whole});
    if (is({"u", "undefined", "require-defined", "e", "entry"})) required_symbols.push_back(value);
    if (is({"wrap", "defsym"})) redefined_symbols.insert(llvm::StringRef(value).split('=').first);
    if (is({"static", "Bstatic", "dn", "non_shared", "Bdynamic", "dy", "call_shared"}))
      state.static_only = !is({"Bdynamic", "dy", "call_shared"});
    if (is({"whole-archive", "no-whole-archive"})) state.whole = name == "whole-archive";
    relocatable |= is({"r", "relocatable"});
    shared |= is({"shared", "Bshareable"});
    exports_symbols |= shared || is({"E", "export-dynamic", "export-dynamic-symbol"}) ||
                       (name == "dynamic-list" && !llvm::StringRef(value).contains("libclang_rt."));
    if (name == "push-state") states.push_back(state);
    if (name == "pop-state" && states.size() > 1) states.pop_back();
  }
}

std::string Command::find(const std::string& file_name, const Arguments& first_folders) const {
  for (const std::string& folder : llvm::concat<const std::string>(first_folders, folders_))
    if (std::string path = (llvm::Twine(folder) + "/" + file_name).str(); llvm::sys::fs::exists(path)) return path;
  return {};
}

/// The file that an -l option, or a name in a linker script, stands for.
std::string Command::locate(const std::string& name, bool static_only) const {
  if (name.starts_with("-l:")) return find(name.substr(3));
  if (!name.starts_with("-l")) return llvm::sys::fs::exists(name) ? name : find(name);
  for (const std::string& folder : folders_)
    for (const char* suffix : {static_only ? ".a" : ".so", ".a"})
      if (std::string path = folder + "/lib" + name.substr(2) + suffix; llvm::sys::fs::exists(path)) return path;
  return {};
}

std::vector<const Input*> Command::open(const std::string& path) {
  constexpr int deepest_script = 8;
  llvm::SmallString<256> real;
  if (!llvm::sys::fs::is_regular_file(path) || llvm::sys::fs::real_path(path, real)) return {};
  const Input& input = inputs_.try_emplace(real.c_str(), path).first->second;
  if (input.kind() != Input::Kind::script || script_depth_ == deepest_script) return {&input};

  std::vector<const Input*> named;
  ++script_depth_;
  for (const std::string& name : input.script_inputs())
    llvm::append_range(named, open(locate(name, path.ends_with(".a"))));
  --script_depth_;
  return named;
}

}  // namespace mayfly::compiler

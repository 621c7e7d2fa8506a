// What a linker's command line says about its inputs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <llvm/ADT/StringSet.h>

#include "linker/input.h"
#include "linker/support.h"

namespace mayfly::compiler {

class Command {
 public:
  struct Item {
    const Input* input;
    bool whole;  ///< under --whole-archive
  };

  explicit Command(const Arguments& given);

  /// The file of this name in the library path, or an empty string.
  std::string find(const std::string& file_name, const Arguments& first_folders = {}) const;
  /// The file at `path`, or those that it names if it is a linker script.
  std::vector<const Input*> open(const std::string& path);

  Arguments arguments;  ///< with response files expanded
  std::vector<Item> items;
  Arguments required_symbols;
  llvm::StringSet<> redefined_symbols;  ///< by --wrap or --defsym
  bool relocatable = false;
  bool shared = false;
  bool exports_symbols = false;

 private:
  std::string locate(const std::string& name, bool static_only) const;

  Arguments folders_;
  std::map<std::string, Input> inputs_;
  int script_depth_ = 0;
};

}  // namespace mayfly::compiler

// Which objects the real linker will load, and whose definition of each symbol it will take.
#pragma once

#include <vector>

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringMap.h>

#include "linker/command.h"

namespace mayfly::compiler {

class HostLink {
 public:
  struct Resolution {
    const Object* definer = nullptr;
    bool weak = false;
    std::vector<const Object*> mentions;  ///< all that define it or refer to it
  };

  explicit HostLink(const Command& command);

  const llvm::SetVector<const Object*>& objects() const { return objects_; }
  const Resolution& resolution(llvm::StringRef symbol) const;

 private:
  void load(const Object& object);
  void load_wanted_members();

  llvm::SetVector<const Object*> objects_;
  llvm::StringMap<Resolution> symbols_;
  std::vector<const Input*> archives_;
  std::vector<llvm::StringRef> wanted_;
};

inline bool is_shared(const Object& object) { return object.input->kind() == Input::Kind::shared; }

}  // namespace mayfly::compiler

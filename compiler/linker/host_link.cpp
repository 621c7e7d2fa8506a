#include "linker/host_link.h"

namespace mayfly::compiler {

// As lld does, this lets an archive supply later objects too. A link that GNU ld accepts comes out the same, unless
// two archives define one symbol.
HostLink::HostLink(const Command& command) : wanted_(command.required_symbols.begin(), command.required_symbols.end()) {
  for (const auto& [input, whole] : command.items) {
    if (input->kind() == Input::Kind::archive && !whole) {
      archives_.push_back(input);
      load_wanted_members();
    } else {
      for (const Object* object : input->objects()) load(*object);
    }
  }
  load_wanted_members();
}

const HostLink::Resolution& HostLink::resolution(llvm::StringRef symbol) const {
  static const Resolution unknown;
  auto found = symbols_.find(symbol);
  return found == symbols_.end() ? unknown : found->second;
}

void HostLink::load(const Object& object) {
  if (!objects_.insert(&object)) return;
  for (const Symbol& symbol : object.symbols) {
    Resolution& known = symbols_[symbol.name];
    known.mentions.push_back(&object);
    if (!symbol.defined) {
      if (!symbol.weak && !known.definer) wanted_.emplace_back(symbol.name);
    } else if (!known.definer || (!is_shared(object) && (is_shared(*known.definer) || (known.weak && !symbol.weak)))) {
      known.definer = &object;
      known.weak = symbol.weak;
    }
  }
}

void HostLink::load_wanted_members() {
  llvm::SetVector<llvm::StringRef> unmet;
  for (std::size_t next = 0; next < wanted_.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
    llvm::StringRef symbol = wanted_[next];
    for (const Input* archive : llvm::reverse(archives_))
      if (const Object* member = resolution(symbol).definer ? nullptr : archive->member_defining(symbol)) load(*member);
    if (!resolution(symbol).definer) unmet.insert(symbol);
  }
  wanted_.assign(unmet.begin(), unmet.end());
}

}  // namespace mayfly::compiler

// Two kinds of call are worth inlining: to a function with no other caller, and to a small one. So a function of the
// first kind follows its caller into a part, and one of the second is copied into each part that calls it.
#include "wasm/partition.h"

#include <llvm/ADT/DenseSet.h>

namespace mayfly::translator {
namespace {

constexpr std::size_t part_size = 30'000;
constexpr std::size_t small_size = 150;

/// Puts the functions that can run into parts, and leaves out the rest.
class Packer {
 public:
  Packer(const wabt::Module& module, const Survey& survey, std::vector<Part>& parts)
      : functions_(survey.functions), first_(module.num_func_imports), parts_(parts), callers_(functions_.size()) {}

  void run() {
    const std::vector<bool> can_run = count_callers();
    parts_.emplace_back();
    for (Index function = first_; function < functions_.size(); ++function)
      if (can_run[function] && !follows_its_caller(function)) pack_family(function);
  }

 private:
  std::vector<bool> count_callers() {
    std::vector<bool> reached(functions_.size());
    std::vector<Index> pending;
    const auto reach = [&](Index function) {
      if (!reached[function]) pending.push_back(function);
      reached[function] = true;
    };
    for (Index function = first_; function < functions_.size(); ++function)
      if (functions_[function].escapes) reach(function);
    while (!pending.empty()) {
      const Index caller = pending.back();
      pending.pop_back();
      for (const Index callee : functions_[caller].callees) {
        ++callers_[callee];
        reach(callee);
      }
    }
    return reached;
  }

  bool follows_its_caller(Index function) const { return callers_[function] == 1 && !functions_[function].escapes; }

  void pack_family(Index head) {
    if (parts_.back().size >= part_size) parts_.emplace_back();
    for (std::vector<Index> pending{head}; !pending.empty();) {
      const Index function = pending.back();
      pending.pop_back();
      if (parts_.back().size >= 2 * part_size) parts_.emplace_back();
      parts_.back().functions.push_back(function);
      parts_.back().size += functions_[function].size + 1;
      for (const Index callee : functions_[function].callees)
        if (follows_its_caller(callee)) pending.push_back(callee);
    }
  }

  const std::vector<FunctionFacts>& functions_;
  Index first_;
  std::vector<Part>& parts_;
  std::vector<Index> callers_;
};

void borrow_small_callees(Part& part, const Survey& survey, std::vector<bool>& is_public) {
  const llvm::DenseSet<Index> own(part.functions.begin(), part.functions.end());
  llvm::DenseSet<Index> foreign;
  std::size_t room = part.size / 2;
  std::vector<Index> callers = part.functions;
  for (std::size_t next = 0; next < callers.size(); ++next) {
    for (const Index callee : survey.functions[callers[next]].callees) {
      if (own.contains(callee) || !foreign.insert(callee).second) continue;
      is_public[callee] = true;
      const std::size_t size = survey.functions[callee].size + 1;
      if (size > small_size || size > room) continue;
      room -= size;
      part.borrowed.push_back(callee);
      callers.push_back(callee);
    }
  }
}

}  // namespace

Partition::Partition(const wabt::Module& module, const Survey& survey) {
  Packer(module, survey, parts).run();
  for (const FunctionFacts& function : survey.functions) is_public.push_back(function.escapes);
  for (Part& part : parts) borrow_small_callees(part, survey, is_public);
}

}  // namespace mayfly::translator

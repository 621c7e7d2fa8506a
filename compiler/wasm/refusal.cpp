#include "wasm/refusal.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/ErrorHandling.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <new>
#include <tuple>

namespace mayfly::translator {

void refuse(const llvm::Twine& reason) {
  static std::recursive_mutex only_one_speaks;
  only_one_speaks.lock();

  // A reason may quote the module, which must not get to write on a terminal.
  constexpr std::size_t longest = 400;
  llvm::SmallString<longest + 1> line;
  reason.toVector(line);
  line.truncate(std::min(line.size(), longest));
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  line.push_back('\n');
  std::ignore = write(STDERR_FILENO, line.data(), line.size());
  _exit(1);
}

void require_within(const Limit& limit, std::uint64_t count) {
  if (count > limit.most) refuse("the module is past the limit of " + llvm::Twine(limit.most) + " " + limit.what);
}

void refuse_on_failures() {
  std::set_new_handler([] { refuse("out of memory"); });
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { refuse("out of memory"); });
  llvm::install_fatal_error_handler(
      [](void*, const char* reason, bool) { refuse(llvm::Twine("LLVM cannot compile the module: ") + reason); });
}

}  // namespace mayfly::translator

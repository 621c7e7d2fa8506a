#include "syscall/rules.h"

#include <algorithm>

#include "base/failure.h"

namespace mayfly::core::sys {

Rule Rule::parse(std::string_view text) {
  if (text == "all") return {Verb::all};
  if (text == "stdio") return {Verb::stdio};
  fail(Status::bad_argument, "{:?} is not a rule", text);
}

bool Rule::covers(const Rule& needed) const { return verb == Verb::all || verb == needed.verb; }

std::string Rule::text() const { return verb == Verb::all ? "all" : "stdio"; }

}  // namespace mayfly::core::sys

#include "cli/run_report.h"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/failure.h"
#include "syscall/paths.h"
#include "syscall/rules.h"

namespace mayfly::cli {
namespace {

using core::formatted;
using core::sys::Rule;

constexpr std::string_view write_prefix = "write:";

std::string result_text(std::int64_t result) {
  constexpr std::int64_t highest_errno = 4095;
  if (result < 0 && result >= -highest_errno) {
    const char* name = strerrorname_np(static_cast<int>(-result));
    return name ? formatted("-{}", name) : std::to_string(result);
  }
  return result > INT32_MAX ? formatted("{:#x}", result) : std::to_string(result);
}

bool writes_absent_file(std::string_view rule) {
  std::error_code unknown;
  return rule.starts_with(write_prefix) &&
         !exists(std::filesystem::symlink_status(rule.substr(write_prefix.size()), unknown));
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) || std::strchr("/:._-+", letter); };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

}  // namespace

std::string trace_line(const SyscallRequest& request, const SyscallOutcome& outcome) {
  return formatted("{} = {}{}\n", request.text(), outcome.result ? result_text(*outcome.result) : "?",
                   outcome.denial.empty() ? "" : formatted(" (denied: {})", outcome.denial));
}

void DenialList::note(const SyscallRequest& request, const SyscallOutcome& outcome) {
  constexpr std::size_t most = 20;
  if (outcome.denial.empty()) return;
  std::string cause = std::string(request.name()) + outcome.denial;
  std::erase_if(denials_, [&](const Denial& earlier) { return earlier.cause == cause; });
  denials_.push_back({std::move(cause), formatted("  {}: {}\n", request.text(), outcome.denial)});
  if (denials_.size() <= most) return;
  denials_.erase(denials_.begin());
  dropped_any_ = true;
}

std::string DenialList::report() const {
  if (denials_.empty()) return "";
  std::string text = "mayfly: the program failed, and these syscalls were denied:\n";
  if (dropped_any_) text += "  (earlier ones, which --trace shows)\n";
  for (const Denial& denial : denials_) text += denial.line;
  return text;
}

void RuleLearner::note(std::string_view rule) {
  if (!needed_.contains(rule)) needed_.emplace(rule, !writes_absent_file(rule));
}

std::string RuleLearner::report() const {
  std::vector<Rule> rules;
  for (const auto& [text, existed] : needed_) {
    Result<Rule> rule = core::guarded([&] { return Rule::parse(text); });
    if (!rule) continue;  // a link that leads where no rule can
    // A file that came and went is likely to have another name next time.
    if (!existed && writes_absent_file(text)) rule->subject = core::sys::parent_of(rule->subject);
    if (std::ranges::any_of(rules, [&](const Rule& kept) { return kept.covers(*rule); })) continue;
    std::erase_if(rules, [&](const Rule& kept) { return rule->covers(kept); });
    rules.push_back(std::move(*rule));
  }
  if (rules.empty()) return "mayfly: this run needed no further rules\n";
  std::string text = "mayfly: this run needed these rules:\n";
  for (const Rule& rule : rules) text += formatted("  --allow {}\n", shell_word(rule.text()));
  return text;
}

}  // namespace mayfly::cli

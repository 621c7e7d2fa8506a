#include "syscall/virtual_process.h"

#include <algorithm>
#include <filesystem>

#include "syscall/request.h"

namespace mayfly::core {

struct SavedProcess {
  std::shared_ptr<const sys::Charter> charter;
  sys::Inheritance inheritance;
  sys::FileTable files;
};

VirtualProcess::VirtualProcess() = default;
VirtualProcess::VirtualProcess(VirtualProcess&&) noexcept = default;
VirtualProcess& VirtualProcess::operator=(VirtualProcess&&) noexcept = default;
VirtualProcess::~VirtualProcess() = default;

std::shared_ptr<const SavedProcess> VirtualProcess::initial(const Policy& policy, const Limits& limits) {
  constexpr int highest_errno = 4095;
  constexpr std::size_t most_descriptors = 1 << 20;
  if (policy.denial_errno < 0 || policy.denial_errno > highest_errno) {
    fail(Status::bad_argument, "the policy's denial_errno is {}, which is not an error number", policy.denial_errno);
  }
  auto charter = std::make_shared<sys::Charter>(sys::Charter{policy, limits});
  charter->policy.max_descriptors = std::min(policy.max_descriptors, most_descriptors);
  for (const std::string& text : policy.allow) charter->rules.push_back(sys::Rule::parse(text));

  using enum sys::OpenFile::Origin;
  const auto gives_stdio = [](const sys::Rule& rule) { return rule.covers({sys::Rule::Verb::stdio}); };
  sys::FileTable files(charter->policy.max_descriptors,
                       std::ranges::any_of(charter->rules, gives_stdio) ? standard : withheld);
  std::error_code removed;
  sys::Inheritance inheritance;
  inheritance.working_directory = std::filesystem::current_path(removed);
  return std::make_shared<SavedProcess>(SavedProcess{std::move(charter), std::move(inheritance), std::move(files)});
}

void VirtualProcess::restore(const std::shared_ptr<const SavedProcess>& saved) {
  live_.reset();
  if (saved_ != saved) saved_ = saved;  // spares the count, which threads share
}

std::shared_ptr<const SavedProcess> VirtualProcess::save() const {
  if (!live_) return saved_;
  const sys::Inheritance& inheritance = *live_;
  return std::make_shared<SavedProcess>(SavedProcess{saved_->charter, inheritance, live_->files.saved()});
}

sys::Process& VirtualProcess::live() {
  if (!live_) live_ = std::make_unique<sys::Process>(*saved_->charter, saved_->inheritance, saved_->files.cloned());
  return *live_;
}

std::int64_t VirtualProcess::syscall(const Syscall& request, const CallingGuest& guest) {
  sys::Process& process = live();
  if (!process.call.running_since) process.call.running_since = sys::CallTally::Clock::now();
  return sys::Request(request, guest, process).run();
}

int VirtualProcess::lend(int host_descriptor) {
  sys::FileTable& files = live().files;
  try {
    auto file = std::make_shared<sys::OpenFile>(sys::OpenFile::Origin::lent, host_descriptor);
    file->host();  // so that a bad one fails now, before the guest can open something under its number
    return files.add({std::move(file)}, STDERR_FILENO + 1);
  } catch (const sys::Errno& error) {
    fail(Status::bad_argument, "cannot lend descriptor {} to the guest: {}", host_descriptor,
         std::generic_category().message(error.number));
  }
}

std::string VirtualProcess::end_call() {
  if (!live_) return {};
  live_->files.end_loans();
  live_->earlier_cpu_time = live_->cpu_time();
  sys::CallTally call = std::exchange(live_->call, {});
  if (call.output_dropped != 0) call.output += formatted("\n[and {} more]", size_text(call.output_dropped));
  return std::move(call.output);
}

}  // namespace mayfly::core

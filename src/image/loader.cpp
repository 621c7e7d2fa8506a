#include "image/loader.h"

#include <asm/hwcap2.h>
#include <sys/random.h>

#include <algorithm>
#include <array>

#include "base/embedded.h"
#include "mailbox.h"

namespace mayfly::core {
namespace {

constexpr GuestAddress stack_top{MAYFLY_STACK_TOP};
constexpr std::uint64_t least_stack = 16 << 10;
constexpr std::uint64_t most_memory = 256ULL << 30;

/// The stack as a program finds it at its entry point, built from the top down.
class InitialStack {
 public:
  explicit InitialStack(std::uint64_t limit) : limit_(limit) {}

  std::uint64_t push(std::span<const std::byte> bytes) {
    if (reversed_.size() + bytes.size() > limit_)
      fail(Status::bad_argument, "the guest's arguments and environment take more than {}, a quarter of its stack",
           size_text(limit_));
    reversed_.insert(reversed_.end(), bytes.rbegin(), bytes.rend());
    return raw(pointer());
  }

  std::uint64_t push(const std::string& text) { return push(std::as_bytes(std::span(text.c_str(), text.size() + 1))); }

  /// Ends the stack with these words, aligned as the ABI asks.
  std::vector<std::byte> finish(std::span<const std::uint64_t> words) {
    reversed_.resize(round_up(reversed_.size() + words.size_bytes(), 16) - words.size_bytes());
    push(std::as_bytes(words));
    return {reversed_.rbegin(), reversed_.rend()};
  }

 private:
  GuestAddress pointer() const { return stack_top - reversed_.size(); }

  std::uint64_t limit_;
  std::vector<std::byte> reversed_;
};

// Makes glibc's malloc grow by brk, in large steps, and keep what is freed. Each step costs an exit, and a page that is
// unmapped costs a fault when the next call wants it again.
std::string malloc_tuning(std::uint64_t arena_size) {
  return formatted("GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.top_pad={}:glibc.malloc.trim_threshold={}",
                   std::min<std::uint64_t>(arena_size / 32, 4 << 20), arena_size / 4);
}

std::uint64_t program_headers_address(const Image& image) {
  const std::uint64_t offset = image.file().header().e_phoff;
  for (const Elf64_Phdr& segment : image.file().segments())
    if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
      return image.bias() + segment.p_vaddr + offset - segment.p_offset;
  return 0;
}

std::vector<std::byte> initial_stack(const Image& image, const Options& options, std::uint64_t arena_size) {
  InitialStack stack(options.limits.stack_bytes / 4);
  std::vector<std::uint64_t> words{options.arguments.size()};
  for (const std::string& argument : options.arguments) words.push_back(stack.push(argument));
  words.push_back(0);
  for (const std::string& variable : options.environment) words.push_back(stack.push(variable));
  if (std::ranges::none_of(options.environment, [](const auto& it) { return it.starts_with("GLIBC_TUNABLES="); }))
    words.push_back(stack.push(malloc_tuning(arena_size)));
  words.push_back(0);

  std::array<std::byte, 16> random{};
  check(getrandom(random.data(), random.size(), 0), "get random bytes");
  const std::initializer_list<std::array<std::uint64_t, 2>> auxiliary{
      {AT_PHDR, program_headers_address(image)},
      {AT_PHENT, sizeof(Elf64_Phdr)},
      {AT_PHNUM, image.file().segments().size()},
      {AT_ENTRY, raw(image.entry())},
      {AT_PAGESZ, page_size},
      {AT_CLKTCK, 100},
      {AT_SECURE, 0},
      {AT_HWCAP2, HWCAP2_FSGSBASE},
      {AT_RANDOM, stack.push(random)},
      {AT_SYSINFO_EHDR, MAYFLY_VDSO},
      {AT_NULL, 0},
  };
  for (const auto& pair : auxiliary) words.insert(words.end(), pair.begin(), pair.end());
  return stack.finish(words);
}

Range arena_for(const Image& image, const Limits& limits) {
  if (limits.memory_bytes > most_memory)
    fail(Status::bad_argument, "a memory limit may be at most {}", size_text(most_memory));
  std::uint64_t globals = 0;
  for (const Image::Segment& segment : image.segments())
    if (segment.access == Access::read_write) globals += segment.memory.widened().size();
  if (globals > limits.memory_bytes)
    fail(Status::out_of_memory, "the image's globals take {}, more than the memory limit of {}", size_text(globals),
         size_text(limits.memory_bytes));
  return Range::of(GuestAddress{MAYFLY_ARENA}, round_down(limits.memory_bytes - globals, page_size));
}

}  // namespace

LoadedImage load(const Image& image, const Options& options) {
  const Limits& limits = options.limits;
  if (limits.stack_bytes < least_stack || limits.stack_bytes > MAYFLY_MOST_STACK)
    fail(Status::bad_argument, "a stack must be between {} and {}", size_text(least_stack),
         size_text(MAYFLY_MOST_STACK));
  const Range arena = arena_for(image, limits);
  const std::vector<std::byte> stack = initial_stack(image, options, arena.size());
  const GuestAddress stack_pointer = stack_top - stack.size();
  const mayfly_mailbox mailbox{.parked = {.stack = raw(stack_pointer), .mxcsr = 0x1f80, .x87_control = 0x37f}};

  LoadedImage loaded{.mappings = {.arena = arena, .program_break = arena.begin}};
  std::vector<Pages::Piece> pieces{{stack_pointer, stack}};
  auto add = [&](Range memory, Access access, std::span<const std::byte> contents = {}) {
    loaded.memory.protections.set(memory.widened(), access);
    pieces.push_back({memory.begin, contents});
  };
  auto add_mapping = [&](const Image::Segment& segment) {
    add(segment.memory, segment.access, segment.contents);
    loaded.mappings.mapped.set(segment.memory.widened(), true);
  };

  std::ranges::for_each(image.segments(), add_mapping);
  add_mapping({{stack_top - limits.stack_bytes, stack_top}, Access::read_write});
  // These are not the guest's mappings, so it can neither unmap nor protect them.
  add(Range::of(GuestAddress{MAYFLY_MAILBOX}, page_size), Access::read_write, std::as_bytes(std::span(&mailbox, 1)));
  add(Range::of(GuestAddress{MAYFLY_VDSO}, embedded::vdso().size()), Access::read_execute, embedded::vdso());
  add(arena, Access::read_write);

  loaded.memory.pages = std::make_shared<const Pages>(std::move(pieces));
  return loaded;
}

}  // namespace mayfly::core

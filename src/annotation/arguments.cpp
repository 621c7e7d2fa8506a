#include "annotation/arguments.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "annotation/copy.h"
#include "annotation/extent.h"
#include "annotation/started_image.h"

namespace mayfly::core {
namespace {

/// mayfly_elements, with addresses that the host cannot follow by mistake.
struct GuestElements {
  GuestAddress data;
  std::uint64_t count;
  GuestAddress to_free;
};
static_assert(sizeof(GuestElements) == sizeof(mayfly_elements));

constexpr std::size_t reserved_alignment = 64;

bool fits_in_memory(mayfly_extent count, const mayfly_layout& element) {
  return count <= 0 || (count <= PTRDIFF_MAX && count * element.size <= PTRDIFF_MAX);
}

/// Whether the guest can be given a stretch of the host's bytes that this parameter shares with others.
bool can_share(const mayfly_parameter& parameter) {
  return parameter.passing != MAYFLY_PASS_CONTAINER && parameter.passing != MAYFLY_PASS_ALLOCATION;
}

void require_elements(const GuestMemory& memory, const mayfly_parameter& parameter, GuestAddress first,
                      std::uint64_t count) {
  try {
    const std::uint64_t size = fits_in_memory(count, parameter.element) ? count * parameter.element.size : UINT64_MAX;
    if (size > 0) memory.require(Range::of(first, size), Access::read);
  } catch (const BadAddress&) {
    fail(Status::bad_result, "the guest gave {} elements at {:#x} for '{}', which is not all in its memory", count,
         raw(first), parameter.name);
  }
}

}  // namespace

Arguments::Arguments(const mayfly_function& function, const mayfly_value* values)
    : function_(function), values_(values) {
  for (std::size_t index = 0; index < function.count; ++index)
    if (function.parameters[index].passing >= MAYFLY_PASS_STRING)
      buffers_[buffer_count_++] = measure(function.parameters[index], values[index]);
  std::ranges::sort(buffers(), {}, &Buffer::begin);
  refuse_overlaps();
}

Arguments::~Arguments() {
  for (const Buffer& buffer : buffers()) std::free(buffer.allocation);
}

Arguments::Buffer Arguments::measure(const mayfly_parameter& parameter, const mayfly_value& value) const {
  Buffer buffer{.parameter = &parameter, .value = &value};
  mayfly_extent count = 1;
  if (parameter.passing >= MAYFLY_PASS_VIEW) {
    buffer.host = static_cast<std::byte*>(const_cast<void*>(buffer.sequence().data));
    count = buffer.sequence().count;
  } else {
    std::memcpy(static_cast<void*>(&buffer.host), value.address, sizeof buffer.host);
  }
  if (!buffer.host) return buffer;

  if (parameter.passing == MAYFLY_PASS_STRING) count = std::strlen(reinterpret_cast<char*>(buffer.host)) + 1;
  if (parameter.count) count = parameter.count(values_);
  if (count < 0) fail(Status::bad_argument, "the extent of '{}' is negative", parameter.name);
  if (parameter.passing == MAYFLY_PASS_ALLOCATION && count != spoiled_extent) {
    buffer.count = static_cast<std::size_t>(std::min<mayfly_extent>(count, PTRDIFF_MAX));
    buffer.size = sizeof(void*);
    return buffer;
  }
  if (!fits_in_memory(count, parameter.element))
    fail(Status::bad_argument, "the extent of '{}' overflows, divides by zero or reads a null pointer", parameter.name);
  buffer.count = static_cast<std::size_t>(count);
  buffer.size = buffer.count * parameter.element.size;
  return buffer;
}

void Arguments::refuse_overlaps() {
  for (const Buffer& buffer : buffers()) {
    const mayfly_parameter& parameter = *buffer.parameter;
    for (const Buffer& other : std::span(buffers_.data(), &buffer - buffers_.data())) {
      if ((!parameter.out && !other.parameter->out) || (can_share(parameter) && can_share(*other.parameter))) continue;
      const bool are_containers =
          parameter.passing == MAYFLY_PASS_CONTAINER && other.parameter->passing == parameter.passing;
      if (buffer.overlaps(other.begin(), other.end()) ||
          (are_containers && buffer.sequence().object == other.sequence().object))
        fail(Status::bad_argument, "'{}' overlaps '{}', and in the guest they would be separate", parameter.name,
             other.parameter->name);
    }
    for (const mayfly_global& global : globals_of(*function_.link->image)) {
      const auto begin = reinterpret_cast<std::uintptr_t>(host_address(global));
      if ((parameter.out || global.guest_may_write) &&
          buffer.overlaps(begin, begin + global.count * global.element.size))
        fail(Status::bad_argument, "'{}' overlaps the global '{}', and in the guest they would be separate",
             parameter.name, global.name);
    }
  }
}

/// Buffers that overlap or touch on the host do the same in the guest, so a pair of pointers can bound a range.
void Arguments::reserve(Call& call) {
  auto first = std::ranges::find_if(buffers(), &Buffer::host);
  while (first != buffers().end()) {
    auto last = first + 1;
    std::uintptr_t end = first->end();
    for (; last != buffers().end() && last->begin() <= end; ++last) end = std::max(end, last->end());

    const std::uintptr_t begin = last == first + 1 ? first->begin() : round_down(first->begin(), reserved_alignment);
    const GuestAddress room = call.reserve(std::max<std::size_t>(end - begin, 1));
    for (; first != last; ++first) first->guest = room + (first->begin() - begin);
  }
}

GuestAddress Arguments::place(Call& call) {
  GuestMemory& memory = call.memory();
  frame_ = call.reserve(function_.frame_size);
  for (std::size_t index = 1; index < function_.count; ++index) {
    const mayfly_parameter& parameter = function_.parameters[index];
    const void* value = values_[index].address;
    if (parameter.passing == MAYFLY_PASS_VALUE) copy_in(memory, frame_ + parameter.offset, value, parameter.element, 1);
    if (parameter.passing != MAYFLY_PASS_DESCRIPTOR) continue;
    const int descriptor = *static_cast<const int*>(value);
    memory.store(frame_ + parameter.offset, descriptor < 0 ? descriptor : call.process().lend(descriptor));
  }

  reserve(call);
  for (const Buffer& buffer : buffers()) {
    const mayfly_parameter& parameter = *buffer.parameter;
    if (parameter.in) copy_in(memory, buffer.guest, buffer.host, parameter.element, buffer.count);
    memory.store(frame_ + parameter.offset, GuestElements{buffer.guest, buffer.count, {}});
  }
  return frame_;
}

/// Nothing, if the count is negative.
std::optional<std::size_t> Arguments::count_used(const Buffer& buffer) {
  const mayfly_parameter& parameter = *buffer.parameter;
  if (!parameter.used) return buffer.count;
  for (const Buffer& other : buffers())
    if (other.value->first && other.count == 0)
      fail(Status::bad_argument, "an extent reads '{}', which is null or empty", other.parameter->name);

  const mayfly_extent used = parameter.used(values_);
  if (!fits_in_memory(used, parameter.element))
    fail(Status::bad_result, "the guest's length for '{}' overflows, or divides by zero", parameter.name);
  if (used > mayfly_extent{buffer.count})
    fail(Status::bad_result, "the guest gave {} elements for '{}', which may have at most {}",
         static_cast<std::uint64_t>(used), parameter.name, buffer.count);
  return used < 0 ? std::nullopt : std::optional(static_cast<std::size_t>(used));
}

void Arguments::collect(GuestMemory& memory, bool guest_keeps_state) {
  // What the extents read is copied once, and the caller gets that very copy.
  const mayfly_parameter& result = function_.parameters[0];
  if (result.passing == MAYFLY_PASS_VALUE)
    copy_out(memory, values_[0].address, frame_ + result.offset, result.element, 1);
  for (const Buffer& buffer : buffers()) {
    if (!buffer.value->first || buffer.count == 0) continue;
    std::memcpy(buffer.value->first, buffer.host, buffer.parameter->element.size);
    copy_out(memory, buffer.value->first, buffer.guest, buffer.parameter->element, 1);
  }

  for (Buffer& buffer : buffers()) {
    const mayfly_parameter& parameter = *buffer.parameter;
    if (!parameter.out) continue;
    if (parameter.passing == MAYFLY_PASS_CONTAINER) {
      collect_container(memory, buffer);
    } else if (buffer.host && parameter.passing == MAYFLY_PASS_ALLOCATION) {
      collect_allocation(memory, buffer, guest_keeps_state);
    } else if (buffer.host) {
      buffer.used = count_used(buffer).value_or(0);
      require_elements(memory, parameter, buffer.guest, buffer.used);
    }
  }
}

void Arguments::collect_allocation(GuestMemory& memory, Buffer& buffer, bool guest_keeps_state) {
  const mayfly_parameter& parameter = *buffer.parameter;
  const auto made = memory.load<GuestAddress>(buffer.guest);
  const std::optional<std::size_t> used = made == GuestAddress{} ? std::nullopt : count_used(buffer);
  if (!used) return;
  require_elements(memory, parameter, made, *used);

  // One more byte ends a string whose count leaves out its NUL.
  const std::size_t size = *used * parameter.element.size;
  buffer.allocation = parameter.element.hole_count ? std::calloc(size + 1, 1) : std::malloc(size + 1);
  if (!buffer.allocation) throw std::bad_alloc();
  static_cast<char*>(buffer.allocation)[size] = '\0';
  copy_out(memory, buffer.allocation, made, parameter.element, *used);
  if (guest_keeps_state) memory.store(memory.load<GuestElements>(frame_ + parameter.offset).to_free, made);
}

void Arguments::collect_container(const GuestMemory& memory, const Buffer& buffer) const {
  const mayfly_parameter& parameter = *buffer.parameter;
  const auto elements = memory.load<GuestElements>(frame_ + parameter.offset);
  require_elements(memory, parameter, elements.data, elements.count);
  copy_out(memory, buffer.sequence().make_room(&buffer.sequence(), elements.count), elements.data, parameter.element,
           elements.count);
}

void Arguments::deliver(const GuestMemory& memory) {
  for (const Buffer& buffer : buffers())
    copy_out(memory, buffer.host, buffer.guest, buffer.parameter->element, buffer.used);
  for (Buffer& buffer : buffers()) {
    if (buffer.value->first && buffer.used > 0)
      std::memcpy(buffer.host, buffer.value->first, buffer.parameter->element.size);
    if (buffer.host && buffer.parameter->passing == MAYFLY_PASS_ALLOCATION) {
      std::memcpy(buffer.host, static_cast<void*>(&buffer.allocation), sizeof buffer.allocation);
      buffer.allocation = nullptr;
    }
  }
}

}  // namespace mayfly::core

#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include <mayfly/stub.h>

#include "call/call.h"

namespace mayfly::core {

/// The arguments and the result of one annotated call, on their way in and out. The steps are in order.
class Arguments {
 public:
  /// Measures the buffers, and refuses bad extents, and overlaps that a guest could not reproduce.
  Arguments(const mayfly_function& function, const mayfly_value* values);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  /// Gives the frame.
  GuestAddress place(Call& call);
  /// Checks all that the guest gave back, and takes whatever the host must allocate for. Touches no out buffer.
  void collect(GuestMemory& memory, bool guest_keeps_state);
  /// Cannot be made to fail by the guest.
  void deliver(const GuestMemory& memory);

 private:
  /// A parameter that points to something.
  struct Buffer {
    const mayfly_parameter* parameter;
    const mayfly_value* value;
    std::byte* host;  // null for a null pointer
    std::size_t size;
    std::size_t count;  // for an allocation, the most that it may have
    std::size_t used;
    GuestAddress guest;
    void* allocation;  // owned until delivered

    std::uintptr_t begin() const { return reinterpret_cast<std::uintptr_t>(host); }
    std::uintptr_t end() const { return begin() + size; }
    bool overlaps(std::uintptr_t first, std::uintptr_t last) const {
      return size > 0 && begin() < last && first < end();
    }
    mayfly_sequence& sequence() const { return *static_cast<mayfly_sequence*>(value->address); }
  };

  std::span<Buffer> buffers() { return {buffers_.data(), buffer_count_}; }
  Buffer measure(const mayfly_parameter& parameter, const mayfly_value& value) const;
  void refuse_overlaps();
  void reserve(Call& call);
  std::optional<std::size_t> count_used(const Buffer& buffer);
  void collect_allocation(GuestMemory& memory, Buffer& buffer, bool guest_keeps_state);
  void collect_container(const GuestMemory& memory, const Buffer& buffer) const;

  const mayfly_function& function_;
  const mayfly_value* values_;
  GuestAddress frame_{};
  std::size_t buffer_count_ = 0;
  std::array<Buffer, MAYFLY_MOST_STUB_PARAMETERS + 1> buffers_;  // by host address
};

}  // namespace mayfly::core

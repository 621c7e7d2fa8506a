#include "wasm/shared_pages.h"

#include "base/failure.h"
#include "base/fork.h"
#include "wasm/range_allocator.h"

namespace mayfly::core::wasm {
namespace {

/// Under the process mutex.
RangeAllocator& addresses() {
  static auto* const allocator = new RangeAllocator(shared_addresses);  // never destroyed: tenants may outlast main
  return *allocator;
}

}  // namespace

SharedPages::SharedPages(std::vector<Part> parts, std::shared_ptr<const void> owner)
    : parts_(std::move(parts)), owner_(std::move(owner)) {
  std::uint64_t size = page_size;
  for (const Part& part : parts_) size = std::max(size, round_up(part.offset + part.bytes.size(), page_size));
  const std::scoped_lock lock(process_mutex());
  const std::optional<Range> range = addresses().take(size);
  if (!range) fail(Status::busy, "there are no addresses left for another module or snapshot");
  range_ = *range;
}

SharedPages::~SharedPages() {
  const std::scoped_lock lock(process_mutex());
  addresses().give_back(range_);
}

}  // namespace mayfly::core::wasm

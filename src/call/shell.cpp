#include "call/shell.h"

#include "base/counters.h"

namespace mayfly::core {

Shell::Shell(Charge charge, std::uint64_t capacity, Keys keys)
    : charge_(std::move(charge)),
      capacity_(capacity),
      machine_(create_machine(capacity, keys)),
      pager_(*machine_, capacity) {
  count(&Counters::shells_created);
}

void Shell::bind(std::shared_ptr<const SavedGuest> origin) {
  pager_.load(origin ? &origin->memory : nullptr);
  origin_ = std::move(origin);
  is_fresh_ = true;
  process_ = std::make_unique<VirtualProcess>();
  if (!origin_) return;
  space_.load(origin_->mappings);
  process_->restore(origin_->process);
}

// Registers need nothing here: the gate sets every one of them as each call begins.
void Shell::reset() {
  pager_.reset();
  space_.reset(origin_->mappings);
  process_->restore(origin_->process);
  is_fresh_ = true;
}

SavedGuest Shell::save() const {
  auto process = process_->save();  // first, since it may refuse
  return {pager_.save(space_.mappings().wiped), space_.mappings(), std::move(process)};
}

}  // namespace mayfly::core

#include "call/program.h"

#include "image/loader.h"

namespace mayfly::core {

Program::Program(std::shared_ptr<const Image> image, Options options)
    : image_(std::move(image)), options_(std::move(options)) {
  for (const Record& record : image_->imports()) {
    const auto found = options_.host_functions.find(record.name);
    if (found == options_.host_functions.end())
      fail(Status::bad_argument, "the image imports {}, but there is no host function of that name",
           record.signature());
    const HostFunction& function = found->second;
    if (function.types() != record.types)
      fail(Status::bad_argument, "the image imports {}, but the host function is {}", record.signature(),
           Record{record.name, function.types()}.signature());
    imports_.emplace(record.address, Import{record, function});
  }
}

SavedGuest Program::load() const {
  auto [memory, mappings] = core::load(*image_, options_);
  return {std::move(memory), std::move(mappings), VirtualProcess::initial(options_.policy, options_.limits)};
}

const Program::Import* Program::import_at(GuestAddress record) const {
  const auto found = imports_.find(record);
  return found == imports_.end() ? nullptr : &found->second;
}

}  // namespace mayfly::core

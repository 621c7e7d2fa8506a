#pragma once

#include <map>
#include <memory>

#include <mayfly/options.hpp>

#include "call/shell.h"
#include "image/image.h"

namespace mayfly::core {

/// An image together with the options that it runs under.
class Program {
 public:
  struct Import {
    const Record& record;
    const HostFunction& function;
  };

  /// Fails unless each of the image's imports has a host function of its signature.
  Program(std::shared_ptr<const Image> image, Options options);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// The guest as it is before its start-up.
  SavedGuest load() const;

  const Image& image() const { return *image_; }
  const Options& options() const { return options_; }
  /// The import whose record the guest says lies at this address, or null.
  const Import* import_at(GuestAddress record) const;

 private:
  std::shared_ptr<const Image> image_;
  Options options_;
  std::map<GuestAddress, Import> imports_;
};

}  // namespace mayfly::core

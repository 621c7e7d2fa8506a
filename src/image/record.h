#pragma once

#include <span>
#include <string>
#include <vector>

#include <mayfly/abi.h>

#include "vm/address.h"

namespace mayfly::core {

/// A function that an image exports or imports.
struct Record {
  /// Checks a record that lies at `address` in the image.
  static Record parse(const mayfly_record& stored, GuestAddress address);

  mayfly_type result() const { return types.front(); }
  std::span<const mayfly_type> parameters() const { return std::span(types).subspan(1); }
  /// "int32 add(int32, int32)"
  std::string signature() const;

  std::string name;
  std::vector<mayfly_type> types;  // the result's, then the parameters'
  GuestAddress address{};
};

const char* type_name(mayfly_type type);

}  // namespace mayfly::core

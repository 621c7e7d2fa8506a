#include "image/record.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/failure.h"

namespace mayfly::core {
namespace {

bool is_parameter(std::uint8_t type) { return type >= MAYFLY_TYPE_BOOL && type <= MAYFLY_TYPE_BUFFER; }

bool is_result(std::uint8_t type) {
  return type >= MAYFLY_TYPE_VOID && type <= MAYFLY_TYPE_OPAQUE && type != MAYFLY_TYPE_BUFFER;
}

}  // namespace

const char* type_name(mayfly_type type) {
  constexpr std::array names{"",       "void",   "bool",  "int8",   "int16",  "int32", "int64",  "uint8", "uint16",
                             "uint32", "uint64", "float", "double", "string", "bytes", "buffer", "opaque"};
  static_assert(names.size() == MAYFLY_TYPE_OPAQUE + 1);
  return names.at(type);
}

Record Record::parse(const mayfly_record& stored, GuestAddress address) {
  if (stored.version != MAYFLY_ABI_VERSION)
    fail(Status::bad_image, "the image was built for version {} of Mayfly's ABI, and this library has version {}",
         stored.version, MAYFLY_ABI_VERSION);
  Record record{.name = {stored.name, strnlen(stored.name, sizeof stored.name)}, .address = address};
  for (const std::uint8_t type : stored.types) {
    if (type == MAYFLY_TYPE_END && !record.types.empty()) return record;
    if (!(record.types.empty() ? is_result(type) : is_parameter(type))) break;
    record.types.push_back(static_cast<mayfly_type>(type));
  }
  fail(Status::bad_image, "the image is malformed: '{}' has a signature that cannot be", printable(record.name));
}

std::string Record::signature() const {
  std::string list;
  for (const mayfly_type type : parameters()) list += formatted("{}{}", list.empty() ? "" : ", ", type_name(type));
  return formatted("{} {}({})", type_name(result()), printable(name), list);
}

}  // namespace mayfly::core

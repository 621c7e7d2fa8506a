#include "base/failure.h"

#include <new>
#include <system_error>

namespace mayfly::core {

void fail_system(std::string_view operation, int error_number) {
  Failure failure(
      {Status::system_error, formatted("cannot {}: {}", operation, std::generic_category().message(error_number))});
  failure.error_number = error_number;
  throw failure;  // NOLINT(misc-throw-by-value-catch-by-reference)
}

Error current_error() {
  try {
    throw;
  } catch (Failure& failure) {
    return std::move(failure.error);
  } catch (const std::bad_alloc&) {
    return {Status::system_error, "out of memory"};  // short enough to need no allocation
  } catch (const std::exception& other) {
    return {Status::system_error, other.what()};
  }
}

}  // namespace mayfly::core

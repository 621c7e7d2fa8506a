// The path of an annotated call. Once an image has started, it takes no lock and allocates nothing of its own.
#include <virtine.h>

#include "annotation/arguments.h"
#include "annotation/copy.h"
#include "annotation/last_call.h"
#include "annotation/started_image.h"

namespace mayfly::core {
namespace {

void call_function(const mayfly_function& function, const mayfly_value* values, std::string& output) {
  Arguments arguments(function, values);
  StartedImage& image = StartedImage::of(function);
  const Record& record = image.record(*function.link);

  auto body = [&](Call& call) {
    if (call.is_first() || !image.keeps_state())
      for (const mayfly_global& global : globals_of(*function.link->image))
        copy_in(call.memory(), GuestAddress{global.guest_address}, host_address(global), global.element, global.count);
    call.run(record, arguments.place(call));
    arguments.collect(call.memory(), image.keeps_state());
    arguments.deliver(call.memory());
  };
  image.call({.output = &output}, std::ref(body));
}

std::string describe(const mayfly_function& function, const Error& error) {
  return guarded([&] { return formatted("{} failed: {}", function.name, error.message); }).value_or("out of memory");
}

}  // namespace
}  // namespace mayfly::core

virtine_status mayfly_stub_call(const mayfly_function* function, const mayfly_value* values) {
  using namespace mayfly::core;
  // An argument may be the text of the last call's message or output, so those change only at the end.
  std::string output;
  const mayfly::Result<> result = guarded([&] { call_function(*function, values, output); });
  LastCall& last = last_call();
  last.output = std::move(output);
  last.status = result ? mayfly::Status::ok : result.error().status;
  last.message.clear();
  if (!result) last.message = describe(*function, result.error());
  return static_cast<virtine_status>(last.status);
}

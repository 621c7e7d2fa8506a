// Sends a failure to the nearest handler, whichever language that and the frames between are in.
//
// In C++, virtine_try is a `catch`. In C it is a setjmp, and the thread keeps a list of those. So we look up the stack
// as a throw would. A `catch` inside the innermost C scope gets an exception. Otherwise the stack is unwound to that
// scope, as when a thread is cancelled, so that destructors and cleanups run.
#include <unwind.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include <virtine.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier): C++'s personality routine, as the Itanium ABI names it
extern "C" _Unwind_Reason_Code __gxx_personality_v0(int, _Unwind_Action, std::uint64_t, _Unwind_Exception*,
                                                    _Unwind_Context*);

namespace {

thread_local mayfly_try* innermost_scope = nullptr;

/// Frames are known by their stack pointers, which rise as the search goes outwards.
struct Search {
  _Unwind_Exception* exception;
  std::uintptr_t limit;
  std::uintptr_t last_frame = 0;
  std::uintptr_t handler_frame = UINTPTR_MAX;
};

_Unwind_Reason_Code examine_frame(_Unwind_Context* context, void* state) {
  auto& search = *static_cast<Search*>(state);
  const std::uintptr_t frame = _Unwind_GetCFA(context);
  if (frame > search.limit) return _URC_END_OF_STACK;
  search.last_frame = frame;
  if (search.handler_frame > frame && _Unwind_GetLanguageSpecificData(context) &&
      __gxx_personality_v0(1, _UA_SEARCH_PHASE, search.exception->exception_class, search.exception, context) ==
          _URC_HANDLER_FOUND)
    search.handler_frame = frame;
  return _URC_NO_REASON;
}

virtine_error last_error() { return {virtine_last_status(), virtine_error_message()}; }

Search search_stack(std::uintptr_t limit) {
  const std::exception_ptr probe = std::make_exception_ptr(last_error());
  // An exception_ptr is the thrown object's address, and the ABI puts the unwinder's header just before that.
  Search search{*reinterpret_cast<_Unwind_Exception* const*>(&probe) - 1, limit};
  _Unwind_Backtrace(examine_frame, &search);
  return search;
}

struct Unwinding : _Unwind_Exception {
  mayfly_try* scope;
  std::uintptr_t scope_frame;
  virtine_status status;  // destructors on the way may make calls of their own
};

_Unwind_Reason_Code stop_at_scope(int, _Unwind_Action actions, _Unwind_Exception_Class, _Unwind_Exception* exception,
                                  _Unwind_Context* context, void*) {
  const auto* unwinding = static_cast<Unwinding*>(exception);
  if (_Unwind_GetCFA(context) < unwinding->scope_frame && !(actions & _UA_END_OF_STACK)) return _URC_NO_REASON;
  mayfly_try* scope = unwinding->scope;
  scope->status = unwinding->status;
  delete unwinding;
  longjmp(scope->resume, 1);  // NOLINT(modernize-avoid-setjmp-longjmp): the scope is C's
}

}  // namespace

void mayfly_stub_raise() {
  mayfly_try* scope = innermost_scope;
  const Search search = search_stack(scope ? std::bit_cast<std::uintptr_t>(scope->frame) : UINTPTR_MAX);
  if (search.handler_frame < search.last_frame) throw last_error();
  if (scope) {
    auto* unwinding = new Unwinding{{}, scope, search.last_frame, virtine_last_status()};
    // For a catch (...) that does not throw again.
    unwinding->exception_cleanup = [](_Unwind_Reason_Code, _Unwind_Exception* self) {
      delete static_cast<Unwinding*>(self);
    };
    _Unwind_ForcedUnwind(unwinding, stop_at_scope, nullptr);
  }
  std::fprintf(stderr, "virtine: %s\n", virtine_error_message());
  std::abort();
}

void mayfly_try_begin(mayfly_try* scope, void* frame) {
  scope->outer = innermost_scope;
  scope->frame = frame;
  scope->status = VIRTINE_OK;
  innermost_scope = scope;
}

virtine_status mayfly_try_end(mayfly_try* scope) {
  innermost_scope = scope->outer;
  return scope->status;
}

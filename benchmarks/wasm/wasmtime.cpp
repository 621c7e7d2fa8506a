// The wheel has no headers, so this declares what little it needs of the standard Wasm C API. Nothing is freed.
#include "wasmtime.h"

#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace mayfly::benchmarks {
namespace {

using Handle = void*;

template <class T>
struct Vector {
  std::size_t size = 0;
  T* data = nullptr;
};

struct Value {
  std::uint8_t kind;
  std::uint64_t bits;
};

struct Api {
  template <class Result = Handle, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(find_function(library, name))(arguments...);
  }

  std::filesystem::path library;
};

Run exported(const Api& api, Handle module, Handle instance, std::string_view name, std::size_t result_count) {
  Vector<Handle> types;
  Vector<Handle> exports;
  api.call<void>("wasm_module_exports", module, &types);
  api.call<void>("wasm_instance_exports", instance, &exports);
  for (std::size_t i = 0; i < types.size; ++i) {
    const auto* its_name = api.call<const Vector<char>*>("wasm_exporttype_name", types.data[i]);
    if (std::string_view(its_name->data, its_name->size) != name) continue;
    return [api, result_count, function = api.call("wasm_extern_as_func", exports.data[i])] {
      Value result{};
      Vector<Value> arguments;
      Vector<Value> results{result_count, &result};
      if (api.call("wasm_func_call", function, &arguments, &results)) throw std::runtime_error("it traps in Wasmtime");
      return static_cast<std::uint32_t>(result.bits);
    };
  }
  throw std::runtime_error("the program does not export " + std::string(name));
}

}  // namespace

void* find_function(const std::filesystem::path& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  void* function = handle ? dlsym(handle, name) : nullptr;
  if (!function) throw std::runtime_error(dlerror());
  return function;
}

Run prepare_in_wasmtime(const std::filesystem::path& library, std::span<const std::byte> wasm) {
  const Api api{library};
  Vector<const std::byte> bytes{wasm.size(), wasm.data()};
  Vector<Handle> imports;
  Handle store = api.call("wasm_store_new", api.call("wasm_engine_new"));
  Handle module = api.call("wasm_module_new", store, &bytes);
  Handle instance = module ? api.call("wasm_instance_new", store, module, &imports, Handle()) : nullptr;
  if (!instance) throw std::runtime_error("Wasmtime cannot instantiate it");
  exported(api, module, instance, "_initialize", 0)();
  exported(api, module, instance, "prepare", 0)();
  return exported(api, module, instance, "run", 1);
}

}  // namespace mayfly::benchmarks

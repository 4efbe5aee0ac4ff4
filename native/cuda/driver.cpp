#include "cuda/driver.h"

#include <dlfcn.h>

namespace headrace::cuda {
namespace {

template <class Pointer>
bool find(void* library, const char* symbol, Pointer& function) {
  function = reinterpret_cast<Pointer>(dlsym(library, symbol));
  return function != nullptr;
}

}  // namespace

Driver::Driver(const std::string& library) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw Error("NVIDIA's driver is not installed");
#define HR_FIND(name, symbol, ...) \
  if (!find(handle, #symbol, name)) throw Error("NVIDIA's driver is older than version 555");
  HR_DRIVER_FUNCTIONS(HR_FIND)
#undef HR_FIND
  check(init(0), "starting NVIDIA's driver");
}

void Driver::check(Result result, const char* doing) const {
  if (result == kSuccess) return;
  const char* name = nullptr;
  const bool named = error_name(result, &name) == kSuccess && name != nullptr;
  throw Error(std::string(doing) + " failed with " + (named ? name : std::to_string(result)));
}

int Driver::devices() const {
  int count = 0;
  check(device_count(&count), "counting the GPUs");
  return count;
}

int Driver::current_device() const {
  int device = 0;
  return context_device(&device) == kSuccess ? device : 0;
}

int Driver::device_of(uintptr_t address) const {
  constexpr int kOrdinal = 9;  // an attribute
  int device = 0;
  return pointer_attribute(&device, kOrdinal, address) == kSuccess ? device : -1;
}

}  // namespace headrace::cuda

// How the runtime calls a kernel that is a step of its own. They are in native/primitives.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>

#include "core/arena.h"
#include "core/status.h"
#include "core/tensor.h"

namespace headrace {

// The planner's numbers become addresses, so a mistake in them must not pass.
inline void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

// One sample. All tensors are row-major with no gaps and no slack, and any of them may be empty.
struct Call {
  std::span<const Tensor> in;   // the inputs, then the tables that all samples share; read only
  std::span<const Tensor> out;  // uninitialised, and not all empty
  std::span<const double> numbers;
  uint64_t key;       // of a random operator
  int64_t position;   // of the sample in the pipeline's stream
  Arena& arena;       // for the duration of the call
  bool cold = false;  // no later step reads `out`, so a large one may bypass the cache

  double number(size_t index) const {
    require(index < numbers.size(), "the kernel's numbers");
    return numbers[index];
  }
  int64_t whole(size_t index) const {
    require(number(index) > -0x1p62 && number(index) < 0x1p62, "a whole number");
    return static_cast<int64_t>(number(index));
  }
};

// Runs on any thread, without the GIL.
using Kernel = std::function<Status(const Call&)>;

// Makes `kernel` known by `name` for good. False if the name is taken.
bool add_kernel(const std::string& name, Kernel kernel);

// Null if there is none.
const Kernel* find_kernel(const std::string& name);

}  // namespace headrace

// At namespace scope: offers a function under its own name.
#define HR_KERNEL(function) \
  [[maybe_unused]] const bool added_##function = ::headrace::add_kernel(#function, function)

#include "primitives/neighbours.h"

#include "kernels/loops.h"

namespace headrace::primitives {

const float* as_floats(const uint8_t* from, DType type, int64_t count, Arena& arena) {
  if (type == DType::f32) return reinterpret_cast<const float*>(from);
  auto* const floats = arena.allocate<float>(count);
  HR_DISPATCH(kCastLoops).floats.widen(type, from, floats, count);
  return floats;
}

void from_floats(const float* from, DType type, int64_t count, uint8_t* to) {
  HR_DISPATCH(kCastLoops).floats.narrow(type, from, to, count);
}

}  // namespace headrace::primitives

// The connected parts of a mask.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/tensor.h"

namespace headrace::primitives {

// Elements with one label that touch by their faces, and the box around them.
struct Object {
  int64_t label;
  std::array<int32_t, kMaxRank> begin, end;
};

// Those whose label is `wanted`, in the order of their first elements. The mask has integers, at
// least one axis, and extents that fit 32 bits.
std::vector<Object> find_objects(const Tensor& mask, const std::function<bool(int64_t)>& wanted);

}  // namespace headrace::primitives

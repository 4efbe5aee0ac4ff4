// The loop of the kernel that maps points by a matrix.
#pragma once

#include <cstdint>

#include "core/target.h"

namespace headrace {

// `matrix` is m x (n + 1). `in` has n numbers for each of `count` points, and `out` gets m.
HR_PER_TARGET(void map_points_by(const float* matrix, int64_t m, int64_t n, const float* in,
                                 int64_t count, float* out))

}  // namespace headrace

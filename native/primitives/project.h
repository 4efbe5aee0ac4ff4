// A banded matrix, applied along one axis.
#pragma once

#include <cstdint>

#include "core/arena.h"
#include "core/target.h"

namespace headrace::primitives {

struct BandedMatrix {
  int64_t rows;
  int64_t columns;
  const float* weights;
  const int64_t* bands;  // [rows][2]: the first column that counts, and the one after the last
};

// From in[outer][columns][inner] to out[outer][rows][inner]. Sums run from left to right.
HR_PER_TARGET(void multiply_banded(const BandedMatrix& matrix, const float* in, int64_t outer,
                                   int64_t inner, float* out, Arena& arena))

}  // namespace headrace::primitives

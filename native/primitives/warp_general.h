// The loops of the warp kernel that take any type, size and filter.
#pragma once

#include <algorithm>
#include <optional>

#include "kernels/kernels.h"
#include "primitives/warp_mapping.h"

namespace headrace::primitives::warping {

// One image or volume of a sample.
struct Source {
  const uint8_t* data = nullptr;
  int dims = 2;
  Extents size{1, 1, 1};
  int64_t channels = 1;
  int64_t pixel = 1;  // in bytes
  std::optional<double> fill;
  const uint8_t* fill_pixel = nullptr;  // in the output's type

  // The number of the pixel at `place`, or -1 where the fill value stands.
  template <int kDims>
  int64_t find(Extents place) const {
    int64_t index = 0;
    for (int axis = kDims - 1; axis >= 0; --axis) {
      const int64_t inside = std::clamp<int64_t>(place[axis], 0, size[axis] - 1);
      if (fill && inside != place[axis]) return -1;
      index = index * size[axis] + inside;
    }
    return index;
  }
};

void nearest(const Source& in, const Run& run, uint8_t* out);

// `scratch` has room for the run's values.
void filtered(const Call& call, const Source& in, kernels::Filter filter, const Run& run,
              double* scratch, uint8_t* out);

}  // namespace headrace::primitives::warping

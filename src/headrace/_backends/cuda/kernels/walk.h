// The steps that the kernels of a fused pass share.
#pragma once

#include "descriptors/pass.h"
#include "values.h"

namespace hr {

struct Place {
  int64_t in = 0, out = 0;  // in bytes
  int64_t marked = 0;       // the index along that axis
};

HR_INLINE Place locate(const Walk& walk, int64_t index) {
  Place place;
  for (int axis = walk.rank - 1; axis >= 0; --axis) {
    const int64_t at = axis == 0 ? index : peel(index, walk.axis[axis].extent);
    place.in += at * walk.axis[axis].in;
    place.out += at * walk.axis[axis].out;
    if (axis == walk.marked) place.marked = at;
  }
  return place;
}

template <class Real>
HR_INLINE void normalise(const Store& how, int64_t index, Real x, uint8_t* out) {
  if (how.mean != nullptr) x = (x - how.mean[index]) * how.scale[index] + how.shift;
  store(how.dtype, out, 0, x);
}

}  // namespace hr

// A sample as a series of images or volumes, as in native/primitives/planes.h.
#pragma once

#include "descriptors/call.h"
#include "values.h"

namespace hr {

// A tensor seen as `count` volumes of interleaved channels. Missing spatial axes are the first.
struct Volumes {
  int64_t count, channels;
  int64_t extent[3];

  HR_INLINE Volumes(const Tensor& tensor, int first, int axes)
      : count(count_of(tensor, 0, first)), channels(count_of(tensor, first + axes, tensor.rank)) {
    HR_UNROLL
    for (int i = 0; i < 3; ++i) extent[i] = i < 3 - axes ? 1 : tensor.shape[first + i - 3 + axes];
  }

  HR_INLINE int64_t pixels() const { return extent[0] * extent[1] * extent[2]; }
  HR_INLINE int64_t size() const { return pixels() * channels; }
};

// The frame of the `index`th part of a tensor that is cut before `axis`. 0 with no frame axis.
HR_INLINE int64_t frame_of(const Tensor& tensor, int frame_axis, int axis, int64_t index) {
  if (frame_axis < 0) return 0;
  peel(index, count_of(tensor, frame_axis + 1, axis));
  return peel(index, tensor.shape[frame_axis]);
}

// `Parameters` of _tape/primitives/per_frame.py, from number `first` on, or in input `table`.
struct FrameNumbers {
  const Tensor& data;
  const int axis;
  const double* values;
  const int64_t size;

  HR_INLINE FrameNumbers(const Call& call, int first, int table)
      : data(call.in[0]),
        axis(static_cast<int>(call.whole(first))),
        values(axis < 0 ? call.numbers + first + 1 : call.in[table].as<double>()),
        size(axis < 0 ? 0 : call.in[table].shape[1]) {}

  HR_INLINE int64_t frames() const { return axis < 0 ? 1 : data.shape[axis]; }
  // Those of the `index`th part of the first input, when it is cut before `cut`.
  HR_INLINE const double* of(int cut, int64_t index) const {
    return values + frame_of(data, axis, cut, index) * size;
  }
};

}  // namespace hr

// A sample as a series of images or volumes, each of which may have numbers of its own.
#pragma once

#include <array>
#include <span>

#include "core/call.h"

namespace headrace::primitives {

inline int64_t count_between(const Tensor& tensor, int64_t first, int64_t end) {
  int64_t count = 1;
  for (int64_t axis = first; axis < end; ++axis) count *= tensor.shape[axis];
  return count;
}

// A tensor seen as `count` volumes of interleaved channels. Missing spatial axes are the first.
struct Volumes {
  int first_axis = 0;
  int64_t count = 0;
  std::array<int64_t, 3> extent{1, 1, 1};
  int64_t channels = 0;

  Volumes(const Tensor& tensor, int64_t first, int64_t axes) {
    require(first >= 0 && axes >= 1 && axes <= 3 && first + axes <= tensor.rank, "spatial axes");
    first_axis = static_cast<int>(first);
    count = count_between(tensor, 0, first);
    for (int64_t i = 0; i < axes; ++i) extent[3 - axes + i] = tensor.shape[first + i];
    channels = count_between(tensor, first + axes, tensor.rank);
  }

  // In elements.
  int64_t row() const { return extent[2] * channels; }
  int64_t slice() const { return extent[1] * row(); }
  int64_t size() const { return extent[0] * slice(); }
};

// The frame of the `index`th part of a tensor that is cut before `axis`. 0 with no frame axis.
inline int64_t frame_of(const Tensor& tensor, int64_t frame_axis, int64_t axis, int64_t index) {
  if (frame_axis < 0) return 0;
  require(frame_axis < axis && axis <= tensor.rank, "the frames' axis");
  return index / count_between(tensor, frame_axis + 1, axis) % tensor.shape[frame_axis];
}

// `Parameters` of _tape/primitives/per_frame.py: the call's numbers from `first` on are the frames'
// axis and the values. With such an axis, the values are the rows of input `table` instead.
class FrameNumbers {
 public:
  FrameNumbers(const Call& call, size_t first, size_t table)
      : data_(call.in[0]), axis_(call.whole(first)), values_(call.numbers.subspan(first + 1)) {
    if (axis_ < 0) return;
    require(table < call.in.size() && axis_ < data_.rank, "the frames' numbers");
    const Tensor& rows = call.in[table];
    require(rows.dtype == DType::f64 && rows.rank == 2 && rows.shape[0] == data_.shape[axis_],
            "the frames' numbers");
    values_ = {rows.as<const double>(), static_cast<size_t>(rows.shape[1])};
  }

  int64_t frame_axis() const { return axis_; }
  int64_t size() const { return std::ssize(values_); }

  // Those of the `index`th part of the first input, when it is cut before `axis`.
  const double* of(int64_t axis, int64_t index) const {
    return values_.data() + frame_of(data_, axis_, axis, index) * size();
  }

 private:
  const Tensor& data_;
  int64_t axis_;
  std::span<const double> values_;
};

}  // namespace headrace::primitives

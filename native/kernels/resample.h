// The two ways to resample. Which one runs depends on the types and the maps alone.
#pragma once

#include "kernels/pixels.h"
#include "kernels/taps.h"

namespace headrace::kernels {

inline bool overshoots(Filter filter) {
  return filter == Filter::cubic || filter == Filter::lanczos3;
}

// Pillow keeps 8-bit images in 8 bits between its two passes, which cuts off the overshoot of the
// first. Returns that pass's axis, 0 for y or 1 for x, or -1 if there is nothing to cut.
inline int clipped_pass(const AxisMap& y, const AxisMap& x) {
  // Pillow 13 starts with y where that loses over twice as many pixels as x does.
  const int64_t rows_lost = y.source_size - y.size;
  const int first = rows_lost > 0 && rows_lost > 2 * (x.source_size - x.size) ? 0 : 1;
  const AxisMap& map = first == 0 ? y : x;

  return map.edge == Edge::renormalise && overshoots(map.filter) ? first : -1;
}

// The choices below are the GPU's too.
bool takes_fixed_point(DType in, const Resampling& how);

// The last short axis that is not spatial, or -1. Any others are looped over.
int find_channel_axis(const Tensor& tensor, int y_axis);

// Outside fixed point: which of two axes goes into floats by itself first, or -1 for the usual way.
struct AxisOrder {
  int first;
  bool clips;  // those floats to the range of a byte
};
AxisOrder order_of_axes(DType in, const Resampling& how);

bool is_all_nearest(const Resampling& how);
bool sums_in_float(DType in, const Resampling& how);

// From u8 to u8 over two axes, in fixed point. One plan serves all the frames of a sample.
class FixedResampler {
 public:
  // Longer filters would let the rounding of their weights and products show.
  static constexpr int64_t kMaxTaps = 128;
  static constexpr int64_t kMaxExtent = 1 << 28;

  // Every image that is written must have the shape and strides of `out`.
  FixedResampler(AxisPart y, AxisPart x, const Image& out, Arena& arena);

  // `type` is one that a PixelWriter writes, and the Store runs along the channels.
  Status run(RowSource& in, uint8_t* out, DType type, const Store& store);

 private:
  struct Pass;
  Status vertical_first(Pass& pass);
  Status horizontal_first(Pass& pass);
  int16_t* line(int index) const { return lines_ + index * line_pitch_; }
  void pad(int16_t* line) const;

  const VerticalLoops& down_ = HR_DISPATCH(kVerticalLoops);
  const HorizontalLoops& across_ = HR_DISPATCH(kHorizontalLoops);
  Image out_;  // turned so that source rows are read in order, and pixels written in order
  ptrdiff_t out_corner_;  // how far that moved its first pixel
  Taps<int32_t> vertical_;
  LineFilter horizontal_;
  int clipped_pass_;
  bool saturates_;
  int first_column_;
  int width_;  // of a line
  int pad_before_;
  int pad_after_;
  ptrdiff_t line_pitch_;
  int16_t* lines_;
  ptrdiff_t plane_size_;
  uint8_t* planes_;  // results on their way to the writer
  // For `horizontal_first`: a ring of filtered rows.
  int16_t* levels_ = nullptr;
  ptrdiff_t level_pitch_ = 0;
  uint32_t level_mask_ = 0;
};

// Anything, in floating point. `out` is not empty.
void resample_general(Tensor in, const Destination& out, const Resampling& how, Arena& arena);

}  // namespace headrace::kernels

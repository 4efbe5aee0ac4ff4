// The two ways to resample. Which one runs depends on the types and the maps alone.
#pragma once

#include "kernels/pixels.h"
#include "kernels/taps.h"

namespace headrace::kernels {

// Pillow filters 8-bit rows first, and cuts off their overshoot before it filters the columns.
inline bool clips_rows(const AxisMap& x) {
  return x.edge == Edge::renormalise && (x.filter == Filter::cubic || x.filter == Filter::lanczos3);
}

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
  Status columns_first(Pass& pass);
  Status rows_first(Pass& pass);
  int16_t* line(int index) const { return lines_ + index * line_pitch_; }
  void pad(int16_t* line) const;

  const FixedLoops& loops_;
  Image out_;  // turned so that source rows are read in order, and pixels written in order
  ptrdiff_t out_corner_;  // how far that moved its first pixel
  Taps<int32_t> vertical_;
  LineFilter horizontal_;
  int first_column_;
  int width_;  // of a line
  int pad_before_;
  int pad_after_;
  ptrdiff_t line_pitch_;
  int16_t* lines_;
  ptrdiff_t plane_size_;
  uint8_t* planes_;  // results on their way to the writer
  // For `rows_first`: a ring of filtered rows.
  int16_t* levels_ = nullptr;
  ptrdiff_t level_pitch_ = 0;
  uint32_t level_mask_ = 0;
};

// Anything, in floating point. `out` is not empty.
void resample_general(Tensor in, const Destination& out, const Resampling& how, Arena& arena);

}  // namespace headrace::kernels

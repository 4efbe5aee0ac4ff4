// Filters with any kernel, as in native/primitives/correlate.cpp.
#pragma once

#include "planes.h"
#include "shared/border.h"
#include "shared/windows.h"

namespace hr {

// Leaves the fractional bits of each frame's kernel in the scratch.
HR_INLINE void correlate_bits(const Call& call, const Block& block) {
  const auto axes = static_cast<int>(call.whole(1));
  const Volumes size(call.in[1], call.in[1].rank - axes, axes);
  const bool bytes = call.in[0].dtype == DType::u8 && call.out[0].dtype == DType::u8;
  block.spread(size.count, [&](int64_t frame) {
    const float* const weights = call.in[1].as<float>() + frame * size.pixels();
    reinterpret_cast<int32_t*>(call.scratch)[frame] =
        bytes ? fraction_bits(weights, size.pixels()) : -1;
  });
}
HR_ENTRY(correlate_bits)

HR_INLINE void correlate(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &kernel = call.in[1], &fill = call.in[2], &out = call.out[0];
  const auto first = static_cast<int>(call.whole(0)), axes = static_cast<int>(call.whole(1));
  const auto border = Border(call.whole(2));
  const Volumes from(in, first, axes), to(out, first, axes), size(kernel, kernel.rank - axes, axes);
  const FrameNumbers anchors(call, 4, 3);
  block.spread(out.count, [&](int64_t i) {
    int64_t volume = i, start[3];
    const int64_t channel = peel(volume, to.channels);
    HR_UNROLL
    for (int axis = 2; axis >= 0; --axis) start[axis] = peel(volume, to.extent[axis]);
    const double* const anchor = anchors.of(first, volume);
    HR_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      if (axis >= 3 - axes) start[axis] -= static_cast<int64_t>(anchor[axis - 3 + axes]);
    }
    const int64_t frame = frame_of(in, static_cast<int>(call.whole(3)), first, volume);
    const float* weight = kernel.as<float>() + (size.count > 1 ? frame * size.pixels() : 0);
    const auto constant = load<float>(fill, fill.count > 1 ? frame : 0);
    const auto inside = [&](int axis, int64_t k) {
      return index_inside(start[axis] + k, from.extent[axis], border);
    };
    const int bits = reinterpret_cast<const int32_t*>(call.scratch)[size.count > 1 ? frame : 0];
    float sum = 0;
    int fixed = 0;
    for (int64_t z = 0; z < size.extent[0]; ++z) {
      for (int64_t y = 0; y < size.extent[1]; ++y) {
        const int64_t slice = inside(0, z), row = inside(1, y);
        const int64_t line =
            ((volume * from.extent[0] + slice) * from.extent[1] + row) * from.extent[2];
        for (int64_t x = 0; x < size.extent[2]; ++x, ++weight) {
          if (*weight == 0) continue;
          const int64_t column = inside(2, x);
          const bool outside = (slice | row | column) < 0;
          const float value =
              outside ? constant : load<float>(in, (line + column) * to.channels + channel);
          if (bits < 0) {
            sum += value * *weight;
          } else {
            fixed += static_cast<int>(value) * static_cast<int>(roundf(*weight * float(1 << bits)));
          }
        }
      }
    }
    store(out, i, bits < 0 ? sum : static_cast<float>((fixed + (1 << bits >> 1)) >> bits));
  });
}
HR_ENTRY(correlate)

}  // namespace hr

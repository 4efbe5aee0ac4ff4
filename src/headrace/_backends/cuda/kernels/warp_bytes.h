// Linear warps of 8-bit images, in the fixed point of native/primitives/warp.simd.cpp.
#pragma once

#include "warp_mapping.h"

namespace hr {

struct BytePlane {
  const uint8_t* data;
  int height, width, channels;
  int fill;  // or -1 to repeat the border
};

// The images that the CPU does this way.
HR_INLINE bool blends_bytes(const Call& call, const Volumes& in) {
  const int64_t height = in.extent[1], width = in.extent[2];
  return call.in[0].dtype == DType::u8 && call.out[0].dtype == DType::u8 && in.channels <= 4 &&
         height >= 2 && width >= 6 && max(height, width) < 1 << 16 && in.size() < kHighest<int32_t>;
}

// Two neighbours that are both inside the image. What their weights lack, the fill value has.
struct ByteTaps {
  static constexpr int kOne = 1 << 14;
  int first, weights[2];

  HR_INLINE ByteTaps(float position, int extent, bool fills) {
    const float low = fills ? -0.5F : 0.5F;
    const int fixed =
        static_cast<int>(min(max(low, position), float(extent) - low) * kOne) - kOne / 2;
    first = clamp(fixed >> 14, 0, extent - 2);
    HR_UNROLL
    for (int k = 0; k < 2; ++k) {
      const int away = fixed - (first + k) * kOne;
      weights[k] = max(kOne - max(away, -away), 0);
    }
  }
};

HR_INLINE void blend_bytes(const BytePlane& in, Point point, uint8_t* out) {
  const ByteTaps x(point.axis[0], in.width, in.fill >= 0),
      y(point.axis[1], in.height, in.fill >= 0);
  const auto times = [&](int k, int weight) {
    return multiply_round(x.weights[k], 2 * weight - (weight >> 14));
  };
  const int both = y.weights[0] + y.weights[1], fill = max(in.fill, 0), step = in.channels;
  const int lower[2] = {times(0, y.weights[1]), times(1, y.weights[1])};
  const int upper[2] = {times(0, both) - lower[0], times(1, both) - lower[1]};
  const int rest =
      (ByteTaps::kOne - upper[0] - upper[1] - lower[0] - lower[1]) * fill + ByteTaps::kOne / 2;
  const uint8_t *top = in.data + (y.first * in.width + x.first) * step,
                *bottom = top + in.width * step;
  for (int c = 0; c < in.channels; ++c) {
    const int sum = upper[0] * top[c] + upper[1] * top[c + step] + lower[0] * bottom[c] +
                    lower[1] * bottom[c + step];
    out[c] = static_cast<uint8_t>((sum + rest) >> 14);
  }
}

// Where rows stay rows, a run of pixels shares the weights of its `first`, which is `skipped` to
// the left of this one. False where the CPU uses `blend_bytes` after all.
HR_INLINE bool slide_bytes(const BytePlane& in, Point first, int skipped, uint8_t* out) {
  const float x = first.axis[0] - 0.5F, y = first.axis[1] - 0.5F;
  if (!(fabsf(x) < 0x1p20F && fabsf(y) < 0x1p20F)) return false;
  const int left = static_cast<int>(floorf(x)) + skipped, top = static_cast<int>(floorf(y));
  const float across = x - floorf(x), down = y - floorf(y);
  const int reach = across > 0;
  const bool outside = in.fill >= 0 && (left < -reach || left >= in.width);
  if (!outside && (left < 0 || left >= in.width - reach)) return false;
  for (int c = 0; c < in.channels; ++c) {
    int sum = 64;
    for (int corner = 0; corner < 4 && !outside; ++corner) {
      const int row = top + corner / 2, kept = clamp(row, 0, in.height - 1);
      const float share = (corner % 2 ? across : 1 - across) * (corner / 2 ? down : 1 - down);
      const auto weight = static_cast<int>(rintf(share * 32768));
      if (weight == 0) continue;
      const int at = (kept * in.width + left + corner % 2) * in.channels + c;
      sum += (in.fill >= 0 && kept != row ? in.fill : in.data[at]) * weight >> 8;
    }
    out[c] = static_cast<uint8_t>(outside ? in.fill : sum >> 7);
  }
  return true;
}

}  // namespace hr

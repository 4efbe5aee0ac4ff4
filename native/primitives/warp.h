// The loops of the warp kernel, which works on runs of consecutive output pixels.
//
// Coordinates are those of the source, in which the first pixel spans 0 to 1. They may be any
// number, NaN included.
#pragma once

#include <cstdint>

#include "core/target.h"

namespace headrace::primitives::warping {

inline constexpr int kLongestRun = 256;
inline constexpr int kOverrun = 16;  // coordinates past the end of a run that the loops may touch

// An image whose pixels are `pixel` bytes each. The loops take one of less than 2 GiB, with sides
// below 2^16.
struct Plane {
  const uint8_t* data;
  int32_t height, width, pixel;
  const uint8_t* fill;  // one pixel, or null to repeat the border
};

struct Span {
  int begin = 0, end = 0;
};

// A weighted sum of rows of bytes. The weights add up to kOne at most, give or take their rounding.
struct Blend {
  static constexpr int kOne = 1 << 15;

  int count = 0;
  const uint8_t* rows[4]{};
  uint16_t weights[4]{};
  int base = 0;  // to add, in 128ths of a level
};

}  // namespace headrace::primitives::warping

namespace headrace {

// to[i] = (first + i) * slope + offset
HR_PER_TARGET(void warp_ramp(float* to, int count, float first, float slope, float offset))

// Scales the points (first + i, dy) by their length over `radius`, and adds the middle to them.
HR_PER_TARGET(void warp_bulge(float* x, float* y, int count, float first, float dy, float radius,
                              float middle_x, float middle_y))

// Replaces each point by (first + i, row), or by one outside the image if both its coordinates are
// below `side` modulo `tile`.
HR_PER_TARGET(void warp_grid(float* x, float* y, int count, float first, float row, float tile,
                             float side))

HR_PER_TARGET(void warp_nearest(const primitives::warping::Plane& in, const float* x,
                                const float* y, int count, uint8_t* out))

HR_PER_TARGET(void warp_blend(const primitives::warping::Blend& blend, int count, uint8_t* out))

// For one to four uint8 channels with one fill value, at least 2 rows and at least 6 columns. The
// `inner` points are known to lie from the first pixel's centre up to, but not at, the last one's.
HR_PER_TARGET(void warp_linear(const primitives::warping::Plane& in, const float* x, const float* y,
                               int count, primitives::warping::Span inner, uint8_t* out))

}  // namespace headrace

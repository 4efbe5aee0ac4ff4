// The loops of the warp kernel, which works on runs of consecutive output pixels.
//
// Coordinates are those of the source, in which the first pixel spans 0 to 1. Their arrays are
// kLongestRun long, and may hold any number, NaN included.
#pragma once

#include <cstdint>

#include "core/target.h"

namespace headrace::primitives::warping {

inline constexpr int kLongestRun = 256;

// An image whose pixels are `pixel` bytes each. The loops take one of less than 2 GiB, with sides
// that float32 counts exactly.
struct Plane {
  const uint8_t* data;
  int32_t height, width, pixel;
  const uint8_t* fill;  // one pixel, or null to repeat the border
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

// For one to four uint8 channels with one fill value, at least 2 rows and at least 6 columns.
HR_PER_TARGET(void warp_linear(const primitives::warping::Plane& in, const float* x, const float* y,
                               int count, uint8_t* out))

}  // namespace headrace

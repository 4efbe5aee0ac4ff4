// The inner loops of Pillow's changes of colour and tone, which are compiled per target.
#pragma once

#include <cstdint>

#include "core/target.h"

namespace headrace::primitives {

// The level `factor` of the way from `from` to `to`, truncated.
inline __attribute__((always_inline)) uint8_t blend_level(int from, int to, float factor) {
  const float level = static_cast<float>(from) + factor * static_cast<float>(to - from);
  const int whole = static_cast<int>(level);
  return static_cast<uint8_t>(whole < 0 ? 0 : whole > 255 ? 255 : whole);
}

// With a larger factor every difference saturates anyway, and `blend_level` would overflow.
inline constexpr float kLargestFactor = 1024;

}  // namespace headrace::primitives

namespace headrace {

// Pixels are RGB, and `from` does not overlap `to`.
// clang-format off
HR_PER_TARGET(
    int64_t sum_luma(const uint8_t* from, int64_t pixels);
    void saturate(const uint8_t* from, uint8_t* to, int64_t pixels, float factor);
    // By way of HSV in bytes, in which a whole turn is 256 steps.
    void step_hue(const uint8_t* from, uint8_t* to, int64_t pixels, int steps);
    void turn_hue(const uint8_t* from, uint8_t* to, int64_t pixels, float turns);
    // `count` bytes, whose neighbours lie `pixel` bytes to the sides and `row` above and below.
    void sharpen(const uint8_t* from, uint8_t* to, int64_t count, int64_t pixel, int64_t row,
                 float factor))
// clang-format on

}  // namespace headrace

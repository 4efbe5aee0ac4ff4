// The inner loops of Pillow's changes of colour and tone, which are compiled per target.
#pragma once

#include <cstdint>

#include "core/target.h"
#include "shared/touches.h"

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

// The weights of filters in fixed point, for 8-bit images.
#pragma once

#include "shared/portable.h"

namespace hr {

// A blur works on levels with this many fractional bits, so that the sum of two fits a word.
inline constexpr int kBlurBits = 6;

// Turns a symmetric window, given from the middle outwards, into weights over 2^15 that add up to
// exactly 1, with the middle one halved. Returns their radius, or -1 for a wide window: each tap's
// rounding can cost 1/128 of a level, and with the cut tails both passes must stay under one.
inline int64_t to_fixed_window(const double* window, int64_t radius, int16_t* fixed) {
  constexpr int64_t kMaxRadius = 40;
  // Outer taps that add up to less join the next one in, which costs 1/16 of a level at most.
  constexpr double kCutTail = 4;
  double exact = 0;
  int64_t given = 0;
  for (int64_t k = radius; k > 0; --k) {
    exact += window[k] * 0x1p15;
    fixed[k] = static_cast<int16_t>(exact < kCutTail ? 0 : llround(exact) - given);
    given += fixed[k];
  }
  fixed[0] = static_cast<int16_t>((1 << 14) - given);
  while (radius > 0 && fixed[radius] == 0) --radius;
  return radius > kMaxRadius ? -1 : radius;
}

// The fractional bits with which words hold the weights, or -1 if that costs a quarter of a level.
inline int fraction_bits(const float* weights, int64_t count) {
  double largest = 0, total = 0, taps = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double size = fabsf(weights[i]);
    largest = size > largest ? size : largest;
    total += size;
    taps += size != 0 ? 1 : 0;
  }
  for (int bits = 22; bits >= 0; --bits) {
    const double unit = 1 << bits, most = (total * unit + taps) * 255 + unit;
    if (!(largest * unit < 32767 && most < 0x1p31)) continue;
    double error = 0;
    for (int64_t i = 0; i < count; ++i) error += fabs(weights[i] - round(weights[i] * unit) / unit);
    return error * 255 < 0.25 ? bits : -1;
  }
  return -1;
}

}  // namespace hr

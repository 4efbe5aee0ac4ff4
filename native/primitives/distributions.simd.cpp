// Loops with no branch and no library call, which the compiler vectorises for each target.
#include "primitives/distributions.h"

#include <bit>
#include <cmath>

namespace headrace::primitives::HR_TARGET {
namespace {

// -2 ln(u) for u = (bits | 1) / 2^32, which is never negative.
inline float squared_radius(uint32_t bits) {
  // Two halves, since few targets convert unsigned numbers.
  const float whole = static_cast<float>(static_cast<int32_t>(bits >> 16)) * 0x1p16f +
                      static_cast<float>(static_cast<int32_t>((bits & 0xFFFF) | 1));
  // whole = m * 2^exponent, with m within a factor of sqrt(2) of 1.
  constexpr int32_t kSqrtHalf = 0x3F3504F3;
  const int32_t exponent = (std::bit_cast<int32_t>(whole) - kSqrtHalf) >> 23;
  const float m = std::bit_cast<float>(std::bit_cast<int32_t>(whole) - (exponent << 23));
  // ln(m) = 2 atanh(s)
  const float s = (m - 1) / (m + 1), s2 = s * s;
  const float atanh = s + s * s2 * (1.0f / 3 + s2 * (1.0f / 5 + s2 * (1.0f / 7 + s2 * (1.0f / 9))));
  return static_cast<float>(32 - exponent) * 1.38629436f - 4 * atanh;
}

}  // namespace

void fill_uniform(uint64_t first, int64_t count, double low, double span, double top, double* to) {
  for (int64_t i = 0; i < count; ++i, first += kGolden) {
    const double value = runtime::unit_of(mix(first)) * span + low;
    to[i] = value < top ? value : top;
  }
}

// Box and Muller's method.
void add_normal(uint64_t first, int64_t pairs, float mean, float stddev, float* to) {
  for (int64_t i = 0; i < pairs; ++i, first += kGolden) {
    const uint64_t bits = mix(first);
    const auto low = static_cast<uint32_t>(bits), high = static_cast<uint32_t>(bits >> 32);
    // The angle is within a quarter turn of 0, and one more bit mirrors it to the other half.
    const float x = static_cast<float>(static_cast<int32_t>(low | 1)) * (1.57079633f * 0x1p-31f);
    const float x2 = x * x;
    const float sine =
        x +
        x * x2 *
            (-1.0f / 6 + x2 * (1.0f / 120 + x2 * (-1.0f / 5040 +
                                                  x2 * (1.0f / 362880 - x2 * (1.0f / 39916800)))));
    const float cosine =
        1 + x2 * (-0.5f + x2 * (1.0f / 24 +
                                x2 * (-1.0f / 720 + x2 * (1.0f / 40320 - x2 * (1.0f / 3696000)))));
    const float radius = std::sqrt(squared_radius(high)) * stddev;
    const float mirrored = std::bit_cast<float>(std::bit_cast<uint32_t>(radius) ^ (low << 31));
    to[2 * i] += mirrored * cosine + mean;
    to[2 * i + 1] += radius * sine + mean;
  }
}

}  // namespace headrace::primitives::HR_TARGET

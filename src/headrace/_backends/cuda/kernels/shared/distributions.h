// Draws from the distributions that the random kernels offer.
#pragma once

#include "shared/draws.h"

namespace hr {

// As in _tape/primitives/random.py.
enum class Distribution : uint8_t { uniform, coin, pick, normal, beta, shot, salt_and_pepper };

// -2 ln(u) for u = (bits | 1) / 2^32, which is never negative.
HR_ALWAYS_INLINE float squared_radius(uint32_t bits) {
  // Two halves, since few targets convert unsigned numbers.
  const float whole = static_cast<float>(static_cast<int32_t>(bits >> 16)) * 0x1p16f +
                      static_cast<float>(static_cast<int32_t>((bits & 0xFFFF) | 1));
  // whole = m * 2^exponent, with m within a factor of sqrt(2) of 1.
  constexpr int32_t kSqrtHalf = 0x3F3504F3;
  const int32_t exponent = (bit_cast<int32_t>(whole) - kSqrtHalf) >> 23;
  const float m = bit_cast<float>(bit_cast<int32_t>(whole) - (exponent << 23));
  // ln(m) = 2 atanh(s)
  const float s = (m - 1) / (m + 1), s2 = s * s;
  const float atanh = s + s * s2 * (1.0f / 3 + s2 * (1.0f / 5 + s2 * (1.0f / 7 + s2 * (1.0f / 9))));
  return static_cast<float>(32 - exponent) * 1.38629436f - 4 * atanh;
}

struct NormalPair {
  float first, second;
};

// Box and Muller's method, with no branch and no library call. The tails end at 6.7 deviations.
HR_ALWAYS_INLINE NormalPair normal_pair(uint64_t bits, float mean, float stddev) {
  const auto low = static_cast<uint32_t>(bits), high = static_cast<uint32_t>(bits >> 32);
  // The angle is within a quarter turn of 0, and one more bit mirrors it to the other half.
  const float x = static_cast<float>(static_cast<int32_t>(low | 1)) * (1.57079633f * 0x1p-31f);
  const float x2 = x * x;
  const float sine =
      x +
      x * x2 *
          (-1.0f / 6 +
           x2 * (1.0f / 120 + x2 * (-1.0f / 5040 + x2 * (1.0f / 362880 - x2 * (1.0f / 39916800)))));
  const float cosine =
      1 + x2 * (-0.5f + x2 * (1.0f / 24 +
                              x2 * (-1.0f / 720 + x2 * (1.0f / 40320 - x2 * (1.0f / 3696000)))));
  const float radius = sqrtf(squared_radius(high)) * stddev;
  const float mirrored = bit_cast<float>(bit_cast<uint32_t>(radius) ^ (low << 31));
  return {mirrored * cosine + mean, radius * sine + mean};
}

// Standard normal numbers in full precision.
class Normals {
 public:
  explicit Normals(Draws& draws) : draws_(draws) {}

  // Marsaglia's polar method.
  double next() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    while (true) {
      const double x = draws_.uniform(-1, 1), y = draws_.uniform(-1, 1), square = x * x + y * y;
      if (square >= 1 || square == 0) continue;
      const double scale = sqrt(-2 * log(square) / square);
      spare_ = y * scale;
      return x * scale;
    }
  }

  double uniform() { return 1 - draws_.uniform(); }  // in (0, 1], which has a logarithm

 private:
  Draws& draws_;
  double spare_ = 0;
  bool has_spare_ = false;
};

// Marsaglia and Tsang's method, for a shape of 1 or more.
inline double draw_gamma(Normals& normals, double shape) {
  const double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
  while (true) {
    const double x = normals.next(), root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root, u = normals.uniform(), x2 = x * x;
    if (u < 1 - 0.0331 * x2 * x2 || log(u) < x2 / 2 + d * (1 - v + log(v))) return d * v;
  }
}

// Jöhnk's method, which for parameters up to 1 accepts at least every second try.
inline double draw_small_beta(Normals& normals, double alpha, double beta) {
  while (true) {
    const double log_x = log(normals.uniform()) / alpha;
    const double log_y = log(normals.uniform()) / beta;
    const double x = exp(log_x), sum = x + exp(log_y);
    if (sum <= 1) return sum > 1e-200 ? x / sum : 1 / (1 + exp(log_y - log_x));
  }
}

// ln(k!) by Stirling's series. lgamma writes to a global.
inline double log_factorial(double k) {
  constexpr double kSmall[8] = {1, 1, 2, 6, 24, 120, 720, 5040};
  if (k < 8) return log(kSmall[static_cast<int>(k)]);
  const double r = 1 / k, r2 = r * r;
  return (k + 0.5) * log(k) - k + 0.9189385332046727 +
         r * (1.0 / 12 - r2 * (1.0 / 360 - r2 / 1260));
}

// Hörmann's transformed rejection, for a mean of 10 or more.
inline double draw_large_poisson(Draws& draws, double mean) {
  const double b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b;
  const double sure = 0.9277 - 3.6224 / (b - 2);
  while (true) {
    const double u = draws.uniform() - 0.5, v = draws.uniform(), edge = 0.5 - fabs(u);
    const double k = floor((2 * a / edge + b) * u + mean + 0.43);
    if (edge >= 0.07 && v <= sure) return k;
    if (k < 0 || (edge < 0.013 && v > edge)) continue;
    const double hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
    if (log(v * hat) <= k * log(mean) - mean - log_factorial(k)) return k;
  }
}

// Both parameters are positive and finite.
inline double draw_beta(Normals& normals, double alpha, double beta) {
  if (alpha <= 1 && beta <= 1) return draw_small_beta(normals, alpha, beta);
  // Below 1, gamma(a) is gamma(a + 1) * u^(1 / a). Those powers underflow, but not their
  // logarithms.
  const double x = draw_gamma(normals, alpha < 1 ? alpha + 1 : alpha);
  const double y = draw_gamma(normals, beta < 1 ? beta + 1 : beta);
  if (alpha >= 1 && beta >= 1) return x / (x + y);
  double tilt = beta < 1 ? log(normals.uniform()) / beta : 0;
  if (alpha < 1) tilt -= log(normals.uniform()) / alpha;
  return x / (x + y * exp(tilt));
}

// 0 unless `mean` is positive.
inline double draw_poisson(Draws& draws, double mean) {
  if (!(mean > 0)) return 0;
  // The exact test loses its digits up here, where the distribution is as good as normal.
  if (mean > 1e10) {
    return mean + 1 == mean ? mean : round(mean + sqrt(mean) * Normals(draws).next());
  }
  if (mean >= 10) return draw_large_poisson(draws, mean);
  const double least = exp(-mean);
  double product = draws.uniform();
  int count = 0;
  for (; product > least; ++count) product *= draws.uniform();
  return count;
}

// How many values a noisy byte can take, if `count` bytes are worth a table of them; or else 0.
inline int64_t shot_levels(double factor, int64_t count) {
  if (!(factor >= 1)) return 0;
  const int64_t levels = static_cast<int64_t>(255 / factor) + 2;
  return count >= 32 * levels ? levels : 0;
}

// Poisson's distribution function, at 0, 1, 2 and so on.
class PoissonSums {
 public:
  explicit PoissonSums(double mean) : mean_(mean), chance_(exp(-mean)) {}

  double next() {
    sum_ += chance_;
    chance_ = chance_ < 1e-200 ? 0 : chance_ * (mean_ / ++events_);
    return sum_;
  }

 private:
  double mean_, chance_, sum_ = 0, events_ = 0;
};

// The first of ascending `sums` above `value`, with no branch. The last is never looked at.
inline int64_t first_above(const double* sums, int64_t count, double value) {
  int64_t first = 0;
  for (; count > 1; count -= count / 2) {
    first += static_cast<int64_t>(sums[first + count / 2 - 1] <= value) * (count / 2);
  }
  return first;
}

}  // namespace hr

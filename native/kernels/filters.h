// The shapes of the resampling filters.
//
// Nothing here calls the maths library, whose last bits differ from one system to another.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "shared/curves.h"

namespace headrace::kernels::filters {

using hr::cubic, hr::lanczos3;

// exp(-4 x^2), for |x| <= 1.
constexpr double gaussian(double x) {
  double series = 1;
  for (int n = 40; n > 0; --n) series = 1 + series * 4 * x * x / n;
  return 1 / series;
}

template <class Real>
Real triangle(Real x) {
  const Real height = 1 - std::abs(x);
  return (height + std::abs(height)) * Real(0.5);  // max(height, 0), in a form that vectorises
}

// DALI samples each curved filter 32 times per unit and joins the samples with straight lines, down
// to zero one sample after the end. That is up to 4e-4 away from the curve, so we do the same.
template <int kRadius>
class Sampled {
 public:
  constexpr explicit Sampled(double (*shape)(double)) {
    for (int i = 0; i <= kEnd; ++i)
      samples_[i] = shape(static_cast<double>(i) / kPerUnit - kRadius);
  }

  template <class Real>
  Real operator()(Real x) const {
    const Real position = std::clamp<Real>((x + kRadius) * kPerUnit, 0, kEnd + 1);
    const int index = static_cast<int>(position);
    const double low = samples_[index];
    return static_cast<Real>(low + (samples_[index + 1] - low) * (position - index));
  }

 private:
  static constexpr int kPerUnit = 32;
  static constexpr int kEnd = 2 * kRadius * kPerUnit;
  std::array<double, kEnd + 3> samples_{};
};

inline constexpr Sampled<1> kSampledGaussian{gaussian};
inline constexpr Sampled<2> kSampledCubic{cubic<double>};
inline constexpr Sampled<3> kSampledLanczos3{lanczos3};

}  // namespace headrace::kernels::filters

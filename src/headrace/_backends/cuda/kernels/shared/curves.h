// The curved filters, without the maths library, whose last bits differ from system to system.
#pragma once

#include "shared/portable.h"

namespace hr {

// sin(pi x) / (pi x), for |x| <= 3.
constexpr double sinc(double x) {
  x = x < 0 ? -x : x;
  const int turns = static_cast<int>(x + 0.5);
  const double square = (x - turns) * (x - turns) * (kPi * kPi);
  // Taylor's series of sin(t) / t, which is within 1e-13 up to pi / 2.
  constexpr double kTerms[] = {1.0 / 355687428096000,
                               -1.0 / 1307674368000,
                               1.0 / 6227020800,
                               -1.0 / 39916800,
                               1.0 / 362880,
                               -1.0 / 5040,
                               1.0 / 120,
                               -1.0 / 6,
                               1};
  double series = 0;
  for (const double term : kTerms) series = series * square + term;
  return turns == 0 ? series : series * (turns % 2 ? turns - x : x - turns) / x;
}

constexpr double lanczos3(double x) { return x > -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0; }

// Keys' cubic with a = -0.5, also known as Catmull-Rom.
template <class Real>
constexpr Real cubic(Real x) {
  x = x < 0 ? -x : x;
  if (x < 1) return (Real(1.5) * x - Real(2.5)) * x * x + 1;
  return x < 2 ? ((Real(-0.5) * x + Real(2.5)) * x - 4) * x + 2 : 0;
}

}  // namespace hr

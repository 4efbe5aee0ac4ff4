#include "primitives/distributions.h"

#include <array>
#include <cmath>
#include <utility>

namespace headrace::primitives {
namespace {

// Marsaglia and Tsang's method, for a shape of 1 or more.
double draw_gamma(Normals& normals, double shape) {
  const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
  while (true) {
    const double x = normals.next(), root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root, u = normals.uniform(), x2 = x * x;
    if (u < 1 - 0.0331 * x2 * x2 || std::log(u) < x2 / 2 + d * (1 - v + std::log(v))) return d * v;
  }
}

// Jöhnk's method, which for parameters up to 1 accepts at least every second try.
double draw_small_beta(Normals& normals, double alpha, double beta) {
  while (true) {
    const double log_x = std::log(normals.uniform()) / alpha;
    const double log_y = std::log(normals.uniform()) / beta;
    const double x = std::exp(log_x), sum = x + std::exp(log_y);
    if (sum <= 1) return sum > 1e-200 ? x / sum : 1 / (1 + std::exp(log_y - log_x));
  }
}

// ln(k!) by Stirling's series. std::lgamma writes to a global.
double log_factorial(double k) {
  constexpr std::array<double, 8> kSmall{1, 1, 2, 6, 24, 120, 720, 5040};
  if (k < kSmall.size()) return std::log(kSmall[static_cast<size_t>(k)]);
  const double r = 1 / k, r2 = r * r;
  return (k + 0.5) * std::log(k) - k + 0.9189385332046727 +
         r * (1.0 / 12 - r2 * (1.0 / 360 - r2 / 1260));
}

// Hörmann's transformed rejection, for a mean of 10 or more.
double draw_large_poisson(runtime::Draws& draws, double mean) {
  const double b = 0.931 + 2.53 * std::sqrt(mean), a = -0.059 + 0.02483 * b;
  const double sure = 0.9277 - 3.6224 / (b - 2);
  while (true) {
    const double u = draws.uniform() - 0.5, v = draws.uniform(), edge = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / edge + b) * u + mean + 0.43);
    if (edge >= 0.07 && v <= sure) return k;
    if (k < 0 || (edge < 0.013 && v > edge)) continue;
    const double hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
    if (std::log(v * hat) <= k * std::log(mean) - mean - log_factorial(k)) return k;
  }
}

}  // namespace

// Marsaglia's polar method.
double Normals::next() {
  if (std::exchange(has_spare_, !has_spare_)) return spare_;
  while (true) {
    const double x = draws_.uniform(-1, 1), y = draws_.uniform(-1, 1), square = x * x + y * y;
    if (square >= 1 || square == 0) continue;
    const double scale = std::sqrt(-2 * std::log(square) / square);
    spare_ = y * scale;
    return x * scale;
  }
}

double draw_beta(Normals& normals, double alpha, double beta) {
  if (alpha <= 1 && beta <= 1) return draw_small_beta(normals, alpha, beta);
  // Below 1, gamma(a) is gamma(a + 1) * u^(1 / a). Those powers underflow, but not their
  // logarithms.
  const double x = draw_gamma(normals, alpha < 1 ? alpha + 1 : alpha);
  const double y = draw_gamma(normals, beta < 1 ? beta + 1 : beta);
  if (alpha >= 1 && beta >= 1) return x / (x + y);
  double tilt = beta < 1 ? std::log(normals.uniform()) / beta : 0;
  if (alpha < 1) tilt -= std::log(normals.uniform()) / alpha;
  return x / (x + y * std::exp(tilt));
}

double draw_poisson(runtime::Draws& draws, double mean) {
  if (!(mean > 0)) return 0;
  // The exact test loses its digits up here, where the distribution is as good as normal.
  if (mean > 1e10) {
    return std::isinf(mean) ? mean : std::round(mean + std::sqrt(mean) * Normals(draws).next());
  }
  if (mean >= 10) return draw_large_poisson(draws, mean);
  const double floor = std::exp(-mean);
  double product = draws.uniform();
  int count = 0;
  for (; product > floor; ++count) product *= draws.uniform();
  return count;
}

}  // namespace headrace::primitives

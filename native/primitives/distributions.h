// Draws from the distributions that the random kernel offers.
#pragma once

#include <cstdint>

#include "core/target.h"
#include "runtime/random.h"

namespace headrace::primitives {

// These two take their `first` from Draws::take.
// `count` values of min(low + unit * span, top), from a draw each.
HR_PER_TARGET(void fill_uniform(uint64_t first, int64_t count, double low, double span, double top,
                                double* to))
// Adds to 2 * `pairs` values, from a draw for each pair. The tails end at 6.7 deviations.
HR_PER_TARGET(void add_normal(uint64_t first, int64_t pairs, float mean, float stddev, float* to))

// Standard normal numbers in full precision.
class Normals {
 public:
  explicit Normals(runtime::Draws& draws) : draws_(draws) {}
  double next();
  double uniform() { return 1 - draws_.uniform(); }  // in (0, 1], which has a logarithm

 private:
  runtime::Draws& draws_;
  double spare_ = 0;
  bool has_spare_ = false;
};

// Both parameters are positive and finite.
double draw_beta(Normals& normals, double alpha, double beta);

// 0 unless `mean` is positive.
double draw_poisson(runtime::Draws& draws, double mean);

}  // namespace headrace::primitives

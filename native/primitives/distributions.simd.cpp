// Loops with no branch and no library call, which the compiler vectorises for each target.
#include "primitives/distributions.h"

namespace headrace::primitives::HR_TARGET {

void fill_uniform(uint64_t first, int64_t count, double low, double span, double top, double* to) {
  for (int64_t i = 0; i < count; ++i, first += kGolden) {
    const double value = runtime::unit_of(mix(first)) * span + low;
    to[i] = value < top ? value : top;
  }
}

void add_normal(uint64_t first, int64_t pairs, float mean, float stddev, float* to) {
  for (int64_t i = 0; i < pairs; ++i, first += kGolden) {
    const hr::NormalPair pair = hr::normal_pair(mix(first), mean, stddev);
    to[2 * i] += pair.first;
    to[2 * i + 1] += pair.second;
  }
}

}  // namespace headrace::primitives::HR_TARGET

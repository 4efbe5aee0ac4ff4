// The random kernel's loops, which are compiled per target.
#pragma once

#include <cstdint>

#include "core/target.h"
#include "runtime/random.h"
#include "shared/distributions.h"

namespace headrace::primitives {

// These two take their `first` from Draws::take.
// `count` values of min(low + unit * span, top), from a draw each.
HR_PER_TARGET(void fill_uniform(uint64_t first, int64_t count, double low, double span, double top,
                                double* to))
// Adds to 2 * `pairs` values, from a draw for each pair.
HR_PER_TARGET(void add_normal(uint64_t first, int64_t pairs, float mean, float stddev, float* to))

}  // namespace headrace::primitives

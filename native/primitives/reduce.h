// The inner loops of reductions.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/target.h"
#include "core/tensor.h"

namespace headrace::primitives {

enum class Reduction : uint8_t { min, max, sum, squares };

// Folds in[outer][rows][width] into totals[outer][width].
//
// Totals of extremes have the input's type, sums of integers are uint64, and all others double.
// `centres` is for squares alone, and is laid out as the totals.
using Fold = void (*)(const void* in, int64_t outer, int64_t rows, int64_t width,
                      const double* centres, void* totals);

// Where the search for an extreme starts.
template <class T>
constexpr T furthest_from(Reduction extreme) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::has_infinity) {
    return extreme == Reduction::min ? Limits::infinity() : -Limits::infinity();
  } else {
    return extreme == Reduction::min ? Limits::max() : Limits::min();
  }
}

// Null if there is none for the type.
HR_PER_TARGET(Fold find_fold(Reduction reduction, DType type))

}  // namespace headrace::primitives

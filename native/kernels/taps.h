// Which source pixels each output of an axis reads, and with what weights.
#pragma once

#include "kernels/kernels.h"
#include "kernels/loops.h"

namespace headrace::kernels {

// The length of the axis's taps. It depends on the whole map, and not on the part asked for.
int64_t tap_length(const AxisMap& map);

// A run of outputs, from `map.first`, and the source pixels at hand, from `map.source_first`.
struct AxisPart {
  AxisMap map;
  int64_t count = 0;
  int64_t source_extent = 0;
  bool innermost = false;  // among the spatial axes; DALI rounds positions differently there
  bool reversed = false;   // list the outputs last first

  // Cuts the source down to the footprint, and returns how many pixels went from its start.
  int64_t trim();
};

// For float and double. Each output's weights sum to 1. One output's start is at most one pixel out
// of order with another's.
template <class Real>
Taps<Real> compute_taps(const AxisPart& part, Arena& arena);

// Weights in fixed point, two to an int32 with the earlier one in the low half. Each output's sum
// to exactly 1.
Taps<int32_t> compute_fixed_taps(const AxisPart& part, Arena& arena);

}  // namespace headrace::kernels

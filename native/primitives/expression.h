// Elementwise arithmetic: a list of steps, interpreted on one block of elements after another.
#pragma once

#include <cstdint>
#include <span>

#include "core/arena.h"
#include "core/tensor.h"
#include "shared/opcodes.h"

namespace headrace::primitives {

using hr::Op;

// A step is this many numbers: its Op, its result's DType, and three operands, with 0 for those
// that it lacks. Operands count through the inputs, and then through the steps.
inline constexpr size_t kStepLength = 5;

// Stores the last step's result. The inputs are packed, and are broadcast to `out` by NumPy's rule.
// `cold` is as in Call.
void evaluate(std::span<const double> steps, std::span<const Tensor> in, const Tensor& out,
              Arena& arena, bool cold = false);

}  // namespace headrace::primitives

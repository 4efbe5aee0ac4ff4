// Elementwise arithmetic: a list of steps, interpreted on one block of elements after another.
#pragma once

#include <cstdint>
#include <span>

#include "core/arena.h"
#include "core/tensor.h"

namespace headrace::primitives {

// The order is that of `OPCODES` in _tape/primitives/steps.py.
// clang-format off
enum class Op : uint8_t {
  // One operand. `copy` keeps the bits, whatever the result's type.
  copy, cast, negative, absolute, invert, floor, ceil, sqrt, rsqrt,
  cbrt, exp, log, log2, log10, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
  // Two, of one type.
  add, subtract, multiply, quotient, remainder, minimum, maximum, power, atan2,
  bitwise_and, bitwise_or, bitwise_xor, left_shift, right_shift,
  equal, not_equal, less, less_equal,
  // A condition, and two of one type.
  where,
};
// clang-format on

// A step is this many numbers: its Op, its result's DType, and three operands, with 0 for those
// that it lacks. Operands count through the inputs, and then through the steps.
inline constexpr size_t kStepLength = 5;

// Stores the last step's result. The inputs are packed, and are broadcast to `out` by NumPy's rule.
// `cold` is as in Call.
void evaluate(std::span<const double> steps, std::span<const Tensor> in, const Tensor& out,
              Arena& arena, bool cold = false);

}  // namespace headrace::primitives

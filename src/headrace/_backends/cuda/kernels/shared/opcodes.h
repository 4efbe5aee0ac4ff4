// The steps of an elementwise expression.
#pragma once

#include "shared/portable.h"

namespace hr {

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

}  // namespace hr

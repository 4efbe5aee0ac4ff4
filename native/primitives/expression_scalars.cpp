// The steps of an expression that take one element at a time, most of them by the C library.
#include <cmath>

#include "primitives/expression_loops.h"

namespace headrace::primitives {
namespace {

template <class T>
T at(const Operand& operand, int64_t index) {
  return element<T>(operand.data, operand.step == 0 ? 0 : index);
}

template <class T, auto kFunction>
void binary(const Operand* in, uint8_t* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) put(out, i, kFunction(at<T>(in[0], i), at<T>(in[1], i)));
}

// Division by 0 gives 0, and the lowest value over -1 wraps.
template <class T>
T quotient(T a, T b) {
  if (std::is_signed_v<T> && b == T(-1)) return T(-uint64_t(a));
  return b == 0 ? 0 : T(a / b);
}

template <class T>
T remainder(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fmod(a, b);
  } else {
    return b == 0 || (std::is_signed_v<T> && b == T(-1)) ? 0 : T(a % b);
  }
}

template <class T>
T angle(T y, T x) {
  return std::atan2(y, x);
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return exponent == 2 ? base * base : std::pow(base, exponent);
  } else {
    if constexpr (std::is_signed_v<T>) {
      // The fraction is cut off, which leaves 0 of all but the powers of 1 and -1.
      if (exponent < 0 && base != 1 && base != -1) return 0;
    }
    uint64_t product = 1, factor = std::make_unsigned_t<T>(base);
    for (auto bits = std::make_unsigned_t<T>(exponent); bits != 0; bits /= 2, factor *= factor) {
      if (bits % 2 != 0) product *= factor;
    }
    return T(product);
  }
}

template <class T>
Loop find_for_float(Op op) {
#define HR_LIBRARY(name)                                                                   \
  case Op::name:                                                                           \
    return [](const Operand* in, uint8_t* out, int64_t count) {                            \
      for (int64_t i = 0; i < count; ++i) put(out, i, std::name(element<T>(in->data, i))); \
    }
  // clang-format off
  switch (op) {
    HR_LIBRARY(floor); HR_LIBRARY(ceil); HR_LIBRARY(cbrt);
    HR_LIBRARY(exp); HR_LIBRARY(log); HR_LIBRARY(log2); HR_LIBRARY(log10);
    HR_LIBRARY(sin); HR_LIBRARY(cos); HR_LIBRARY(tan);
    HR_LIBRARY(asin); HR_LIBRARY(acos); HR_LIBRARY(atan);
    HR_LIBRARY(sinh); HR_LIBRARY(cosh); HR_LIBRARY(tanh);
    HR_LIBRARY(asinh); HR_LIBRARY(acosh); HR_LIBRARY(atanh);
    case Op::power: return binary<T, power<T>>;
    case Op::atan2: return binary<T, angle<T>>;
    case Op::remainder: return binary<T, remainder<T>>;
    default: return nullptr;
  }
    // clang-format on
#undef HR_LIBRARY
}

}  // namespace

Loop find_scalar_loop(Op op, DType type) {
  if (const Loop found = for_float(type, [&]<class T>(T) { return find_for_float<T>(op); })) {
    return found;
  }
  return for_integer(type, [&]<class T>(T) -> Loop {
    if (op == Op::quotient) return binary<T, quotient<T>>;
    if (op == Op::remainder) return binary<T, remainder<T>>;
    return op == Op::power ? binary<T, power<T>> : nullptr;
  });
}

}  // namespace headrace::primitives

// Elementwise arithmetic. Each thread interprets the program for a few elements at a time.
#include "bits.h"
#include "descriptors/call.h"
#include "shared/opcodes.h"

namespace hr {

inline constexpr int kLanes = 4;
inline constexpr int kOwnSlots = 16;  // a program that needs more keeps them in the scratch

// A row of the table that primitives/expression.py writes. Values live in numbered slots.
struct Instruction {
  int32_t op;  // an Op, or -1 to load the input that the first operand names
  int32_t type, operand_type;
  int32_t target, operands[3];
};

HR_INLINE int64_t broadcast_index(const Tensor& in, const Tensor& out, int64_t index) {
  if (in.count == out.count) return index;
  int64_t own = 0;
  for (int64_t axis = in.rank - 1, step = 1; step < in.count; step *= in.shape[axis--]) {
    const int64_t at = peel(index, out.shape[axis + out.rank - in.rank]);
    if (in.shape[axis] != 1) own += at * step;
  }
  return own;
}

// In float64, whose results round to the nearest float32, as nearly all of the CPU's do.
inline double by_library(Op op, double a, double b) {
  // clang-format off
  switch (op) {
    case Op::cbrt: return cbrt(a);
    case Op::exp: return exp(a);
    case Op::log: return log(a);
    case Op::log2: return log2(a);
    case Op::log10: return log10(a);
    case Op::sin: return sin(a);
    case Op::cos: return cos(a);
    case Op::tan: return tan(a);
    case Op::asin: return asin(a);
    case Op::acos: return acos(a);
    case Op::atan: return atan(a);
    case Op::sinh: return sinh(a);
    case Op::cosh: return cosh(a);
    case Op::tanh: return tanh(a);
    case Op::asinh: return asinh(a);
    case Op::acosh: return acosh(a);
    case Op::atanh: return atanh(a);
    case Op::remainder: return fmod(a, b);
    case Op::power: return pow(a, b);
    default: return atan2(a, b);
  }
  // clang-format on
}

template <class T>
HR_INLINE bool compare(Op op, T a, T b) {
  return op == Op::equal ? a == b : op == Op::not_equal ? a != b : op == Op::less ? a < b : a <= b;
}

template <class T>
HR_INLINE T on_floats(Op op, T a, T b) {
  // clang-format off
  switch (op) {
    case Op::negative: return -a;
    case Op::absolute: return fabs(a);
    case Op::floor: return floor(a);
    case Op::ceil: return ceil(a);
    case Op::sqrt: return sqrt(a);
    case Op::rsqrt: return 1 / sqrt(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::quotient: return a / b;
    case Op::minimum: return a < b ? a : b;
    case Op::maximum: return a > b ? a : b;
    default: return op == Op::power && b == 2 ? a * a : static_cast<T>(by_library(op, a, b));
  }
  // clang-format on
}

// T is int64_t or uint64_t. Division by 0 gives 0, and the result is still to be wrapped.
template <class T>
HR_INLINE uint64_t on_integers(Op op, T a, T b, uint64_t width) {
  constexpr bool kSigned = kSame<T, int64_t>;
  const auto x = static_cast<uint64_t>(a), y = static_cast<uint64_t>(b);
  const bool minus_one = kSigned && y == ~uint64_t{0};
  // clang-format off
  switch (op) {
    case Op::negative: return -x;
    case Op::absolute: return kSigned && x >> 63 != 0 ? -x : x;
    case Op::invert: return ~x;
    case Op::add: return x + y;
    case Op::subtract: return x - y;
    case Op::multiply: return x * y;
    case Op::quotient: return minus_one ? -x : b == 0 ? 0 : static_cast<uint64_t>(a / b);
    case Op::remainder: return minus_one || b == 0 ? 0 : a % b;
    case Op::minimum: return min(a, b);
    case Op::maximum: return max(a, b);
    case Op::bitwise_and: return x & y;
    case Op::bitwise_or: return x | y;
    case Op::bitwise_xor: return x ^ y;
    case Op::left_shift: return y < width ? x << y : 0;
    case Op::right_shift: return kSigned || y < width ? a >> min(y, width - 1) : 0;
    default: break;
  }
  // clang-format on
  // A power's fraction is cut off, which leaves 0 of all but those of 1 and -1.
  if (kSigned && y >> 63 != 0 && x != 1 && x != ~uint64_t{0}) return 0;
  uint64_t product = 1;
  for (uint64_t bits = y, factor = x; bits != 0; bits /= 2, factor *= factor) {
    if (bits % 2 != 0) product *= factor;
  }
  return product;
}

HR_INLINE uint64_t perform(Op op, DType result, DType type, uint64_t a, uint64_t b, uint64_t c) {
  if (op == Op::copy) return wrap(result, a);
  if (op == Op::cast) return cast_bits(type, result, a);
  if (op == Op::where) return a != 0 ? b : c;
  const auto in = [&](auto zero) -> uint64_t {
    using T = decltype(zero);
    if constexpr (kIsFloat<T>) {
      constexpr DType kType = kSame<T, float> ? DType::f32 : DType::f64;
      const T x = from_bits<T>(kType, a), y = from_bits<T>(kType, b);
      return op >= Op::equal ? compare(op, x, y) : to_bits(kType, on_floats(op, x, y));
    } else {
      if (op >= Op::equal) return compare<T>(op, a, b);
      return wrap(result, on_integers<T>(op, a, b, 8 * size_of(type)));
    }
  };
  if (is_float(type)) return type == DType::f32 ? in(float{}) : in(double{});
  return is_signed(type) ? in(int64_t{}) : in(uint64_t{});
}

// In: the operands, then the program. Numbers: how many slots it needs.
HR_INLINE void expression(const Call& call, const Block& block) {
  const Tensor &out = call.out[0], &table = call.in[call.in_count - 1];
  const Instruction* const program = table.as<Instruction>();
  const int64_t length = table.shape[0], slots = call.whole(0), count = out.count;
  const int64_t share = (count + kLanes - 1) / kLanes;  // lanes are this far apart
  block.spread(share, [&](int64_t first) {
    uint64_t own[kOwnSlots][kLanes];
    auto* values = own;
    if (slots > kOwnSlots) {
      values = reinterpret_cast<decltype(values)>(call.scratch) +
               first % (int64_t{block.count} * kThreads) * slots;
    }
    for (int64_t i = 0; i < length; ++i) {
      const Instruction step = program[i];
      for (int lane = 0; lane < kLanes; ++lane) {
        const int64_t index = first + lane * share;
        if (index >= count) break;
        const auto operand = [&](int which) { return values[step.operands[which]][lane]; };
        uint64_t value = 0;
        if (step.op < 0) {
          const Tensor& in = call.in[step.operands[0]];
          value = load_bits(in, broadcast_index(in, out, index));
        } else {
          value = perform(Op(step.op), DType(step.type), DType(step.operand_type), operand(0),
                          operand(1), operand(2));
        }
        i + 1 < length ? void(values[step.target][lane] = value) : store_bits(out, index, value);
      }
    }
  });
}
HR_ENTRY(expression)

}  // namespace hr

// The steps of an expression that vectors can do. The compiler vectorises them, chunk by chunk.
#include <limits>

#include "kernels/vectors.h"
#include "primitives/expression_loops.h"

namespace headrace::HR_TARGET {
namespace {

using namespace primitives;

template <auto kFunction, class A, class B, class C>
HR_INLINE void compute(const uint8_t* a, const uint8_t* b, const uint8_t* c, uint8_t* out,
                       int64_t i) {
  if constexpr (std::is_void_v<B>) {
    put(out, i, kFunction(element<A>(a, i)));
  } else if constexpr (std::is_void_v<C>) {
    put(out, i, kFunction(element<A>(a, i), element<B>(b, i)));
  } else {
    put(out, i, kFunction(element<A>(a, i), element<B>(b, i), element<C>(c, i)));
  }
}

template <auto kFunction, class A, class B, class C>
HR_INLINE void compute_chunk(const uint8_t* __restrict a, const uint8_t* __restrict b,
                             const uint8_t* __restrict c, uint8_t* __restrict out) {
  for (int64_t i = 0; i < kChunk; ++i) compute<kFunction, A, B, C>(a, b, c, out, i);
}

// `kFunction` takes an A, and a B and a C where they are given, to an R.
template <auto kFunction, class R, class A, class B = void, class C = void>
void loop(const Operand* in, uint8_t* out, int64_t count) {
  Operand a = in[0], b = in[1], c = in[2];
  for (; count >= kChunk; count -= kChunk, out += kChunk * sizeof(R)) {
    compute_chunk<kFunction, A, B, C>(a.data, b.data, c.data, out);
    a.data += a.step, b.data += b.step, c.data += c.step;
  }
  for (int64_t i = 0; i < count; ++i) {
    compute<kFunction, A, B, C>(a.data, b.data, c.data, out, i);
    asm volatile("" ::: "memory");  // a second vector loop is not worth its size
  }
}

template <class T>
constexpr unsigned kBits = 8 * sizeof(T);

// Small unsigned types would be promoted to int, which must not overflow.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, unsigned, T>;

// clang-format off
template <class T> T same(T a) { return a; }
template <class T> T negative(T a) { return T(-Wrapping<T>(a)); }
template <class T> T invert(T a) { return T(~a); }
template <class T> T add(T a, T b) { return T(a + b); }
template <class T> T subtract(T a, T b) { return T(a - b); }
template <class T> T multiply(T a, T b) { return T(Wrapping<T>(a) * b); }
template <class T> T minimum(T a, T b) { return a < b ? a : b; }
template <class T> T maximum(T a, T b) { return a > b ? a : b; }
template <class T> T bitwise_and(T a, T b) { return a & b; }
template <class T> T bitwise_or(T a, T b) { return a | b; }
template <class T> T bitwise_xor(T a, T b) { return a ^ b; }
template <class T> uint8_t equal(T a, T b) { return a == b; }
template <class T> uint8_t not_equal(T a, T b) { return a != b; }
template <class T> uint8_t less(T a, T b) { return a < b; }
template <class T> uint8_t less_equal(T a, T b) { return a <= b; }
template <class T> T where(uint8_t condition, T a, T b) { return condition != 0 ? a : b; }
template <class T> int32_t widen(T a) { return a; }
float square_root(float a) { return __builtin_sqrtf(a); }
double square_root(double a) { return __builtin_sqrt(a); }
template <class T> T root(T a) { return square_root(a); }
template <class T> T inverse_root(T a) { return 1 / square_root(a); }
// clang-format on

template <class T>
T absolute(T a) {
  if constexpr (std::is_same_v<T, float>) {
    return __builtin_fabsf(a);
  } else if constexpr (std::is_same_v<T, double>) {
    return __builtin_fabs(a);
  } else if constexpr (std::is_signed_v<T>) {
    return a < 0 ? T(negative(std::make_unsigned_t<T>(a))) : a;
  } else {
    return a;
  }
}

// A shift by less than 0, or by the whole width or more, pushes all bits out.
template <class T>
T left_shift(T a, T by) {
  const T shifted = T(Wrapping<T>(a) << (by % kBits<T>));
  return by < kBits<T> ? shifted : 0;
}

template <class T>
T right_shift(T a, T by) {
  const auto places = std::make_unsigned_t<T>(by);
  const T shifted = T(a >> (places < kBits<T> ? places : kBits<T> - 1));
  return std::is_signed_v<T> || places < kBits<T> ? shifted : 0;
}

// Integers of up to 32 bits are divided exactly by way of floats, for which there are vectors.
template <class T>
T quotient(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a / b;
  } else {
    using Float = std::conditional_t<sizeof(T) < 4, float, double>;
    // The lowest int32 over -1 has no int32, so it is divided by 1, which wraps it.
    const bool overflows = sizeof(T) == 4 && (a == std::numeric_limits<T>::min()) & (b == T(-1));
    const T divisor = T(b + T(b == 0) + 2 * T(overflows));
    const T whole = T(static_cast<int32_t>(Float(a) / Float(divisor)));
    return T(whole & -T(b != 0));
  }
}

template <class T>
T remainder(T a, T b) {
  return T((unsigned(a) - unsigned(quotient(a, b)) * unsigned(b)) & -unsigned(b != 0));
}

template <class T>
T narrow(int32_t a) {
  return T(minimum<int32_t>(maximum<int32_t>(a, std::numeric_limits<T>::min()),
                            std::numeric_limits<T>::max()));
}

// NOLINTBEGIN(bugprone-macro-parentheses): these are templates
#define HR_UNARY(name, T) loop<name<T>, T, T>
#define HR_BINARY(name, T) loop<name<T>, T, T, T>
#define HR_COMPARISON(name, T) loop<name<T>, uint8_t, T, T>
// NOLINTEND(bugprone-macro-parentheses)

// Operations to which an integer's sign is nothing share the unsigned type's loop.
template <class T>
Loop find_signless(Op op) {
  // clang-format off
  switch (op) {
    case Op::negative: return HR_UNARY(negative, T);
    case Op::add: return HR_BINARY(add, T);
    case Op::subtract: return HR_BINARY(subtract, T);
    case Op::multiply: return HR_BINARY(multiply, T);
    case Op::equal: return HR_COMPARISON(equal, T);
    case Op::not_equal: return HR_COMPARISON(not_equal, T);
    default: return nullptr;
  }
  // clang-format on
}

template <class T>
Loop find_ordered(Op op) {
  // clang-format off
  switch (op) {
    case Op::absolute: return HR_UNARY(absolute, T);
    case Op::minimum: return HR_BINARY(minimum, T);
    case Op::maximum: return HR_BINARY(maximum, T);
    case Op::less: return HR_COMPARISON(less, T);
    case Op::less_equal: return HR_COMPARISON(less_equal, T);
    default: return nullptr;
  }
  // clang-format on
}

template <class T>
Loop find_for_integer(Op op) {
  using U = std::make_unsigned_t<T>;
  if constexpr (sizeof(T) < 4 || std::is_same_v<T, int32_t>) {
    if (op == Op::quotient) return HR_BINARY(quotient, T);
    if (op == Op::remainder) return HR_BINARY(remainder, T);
  }
  // clang-format off
  switch (op) {
    case Op::copy: return HR_UNARY(same, U);
    case Op::where: return loop<where<U>, U, uint8_t, U, U>;
    case Op::invert: return HR_UNARY(invert, U);
    case Op::bitwise_and: return HR_BINARY(bitwise_and, U);
    case Op::bitwise_or: return HR_BINARY(bitwise_or, U);
    case Op::bitwise_xor: return HR_BINARY(bitwise_xor, U);
    case Op::left_shift: return HR_BINARY(left_shift, U);
    case Op::right_shift: return HR_BINARY(right_shift, T);
    default: return find_signless<U>(op) ? find_signless<U>(op) : find_ordered<T>(op);
  }
  // clang-format on
}

template <class T>
Loop find_for_float(Op op) {
  // clang-format off
  switch (op) {
    case Op::quotient: return HR_BINARY(quotient, T);
    case Op::sqrt: return HR_UNARY(root, T);
    case Op::rsqrt: return HR_UNARY(inverse_root, T);
    default: return find_signless<T>(op) ? find_signless<T>(op) : find_ordered<T>(op);
  }
  // clang-format on
}

Loop find(Op op, DType type) {
  if (type == DType::f32 && find_float_loop(op) != nullptr) return find_float_loop(op);
  if (op == Op::copy || op == Op::where) {
    const int64_t size = size_of(type);
    type = size == 1 ? DType::u8 : size == 2 ? DType::u16 : size == 4 ? DType::u32 : DType::u64;
  }
  const Loop found = for_float(type, [&]<class T>(T) { return find_for_float<T>(op); });
  return found ? found : for_integer(type, [&]<class T>(T) { return find_for_integer<T>(op); });
}

// Python's integers are int32, so that is where narrower ones go and come back from.
Loop find_cast(DType from, DType to) {
  if ((from != DType::i32 && to != DType::i32) || to == DType::boolean) return nullptr;
  return for_integer(to == DType::i32 ? from : to, [&]<class T>(T) -> Loop {
    if constexpr (sizeof(T) < 4) {
      return to == DType::i32 ? loop<widen<T>, int32_t, T> : loop<narrow<T>, T, int32_t>;
    }
    return nullptr;
  });
}

template <class T>
void stutter_as(const uint8_t* __restrict from, uint8_t* __restrict to, int64_t count,
                int64_t times) {
  const auto repeat = [&](auto copies) {
    for (int64_t i = 0; i < count; ++i) {
      const T value = element<T>(from, i);
      for (int64_t copy = 0; copy < copies; ++copy) put(to, i * copies + copy, value);
    }
  };
  if (times == 3) return repeat(std::integral_constant<int64_t, 3>{});
  repeat(times);
}

void stutter(const uint8_t* from, uint8_t* to, int64_t count, int64_t size, int64_t times) {
  const auto run = size == 1   ? stutter_as<uint8_t>
                   : size == 2 ? stutter_as<uint16_t>
                   : size == 4 ? stutter_as<uint32_t>
                               : stutter_as<uint64_t>;
  run(from, to, count, times);
}

void stream_out(const uint8_t* from, uint8_t* to, int64_t bytes) {
  // Only whole cache lines gain from streaming.
  const auto head = minimum<int64_t>(bytes, -reinterpret_cast<uintptr_t>(to) % 64);
  const int64_t end = bytes - (bytes - head) % 64;
  if (head != 0) std::memcpy(to, from, head);
  for (int64_t at = head; at < end; at += kVectorBytes) stream(to + at, load<U8>(from + at));
  if (end != bytes) std::memcpy(to + end, from + end, bytes - end);
}

}  // namespace

const primitives::ExpressionLoops kExpressionLoops{find, find_cast, stutter, stream_out};

}  // namespace headrace::HR_TARGET

// Rounding, exponentials, logarithms and powers of float32.
#include <limits>
#include <numbers>

#include "core/simd.h"
#include "primitives/expression_loops.h"

namespace headrace::HR_TARGET {
namespace {

using namespace primitives;
using std::numbers::log10e, std::numbers::ln2, std::numbers::log2e;

using Floats = float __attribute__((vector_size(kVectorBytes / 2)));  // as many as F64 has

template <class V, class Function>
HR_INLINE void map(const Operand* in, uint8_t* out, int64_t count, Function function) {
  const uint8_t* const from = in->data;
  const size_t bytes = 4 * count, rest = bytes % sizeof(V);
  for (size_t at = 0; at < bytes - rest; at += sizeof(V)) {
    store(out + at, function(load<V>(from + at)));
  }
  if (rest == 0) return;
  V last{};
  std::memcpy(&last, from + bytes - rest, rest);
  last = function(last);
  std::memcpy(out + bytes - rest, &last, rest);
}

// The compiler's own rounding stays scalar, since it must keep the exception flags.
template <bool kUp>
void round_floats(const Operand* in, uint8_t* out, int64_t count) {
  map<F32>(in, out, count, [](F32 x) {
    const I32 sign = I32(x) & INT32_MIN;
    const F32 size = F32(I32(x) ^ sign);
    const F32 near = F32(I32(size + 0x1p23F - 0x1p23F) | sign);
    const F32 whole = kUp ? (near < x ? near + 1 : near) : (near > x ? near - 1 : near);
    return size < 0x1p23F ? F32(I32(whole) | sign) : x;
  });
}

// To about 1e-11, so that nearly all results are correctly rounded in float32.
HR_INLINE F64 exponential(F64 x) {
  // Beyond these, float32 has only 0 and infinity.
  x = x < -120 ? F64{} - 120 : x;
  x = x > 120 ? F64{} + 120 : x;
  const F64 shifted = x * log2e + 0x1.8p52;  // its low bits hold the nearest whole number
  const F64 r = x - (shifted - 0x1.8p52) * ln2, r2 = r * r, r4 = r2 * r2;
  const F64 low = (1 + r) + r2 * (1. / 2 + r * (1. / 6));
  const F64 middle = (1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040));
  const F64 high = 1. / 40320 + r * (1. / 362880);
  return (low + r4 * (middle + r4 * high)) * F64((U64(shifted) + 1023) << 52);
}

void exps(const Operand* in, uint8_t* out, int64_t count) {
  map<Floats>(in, out, count, [](Floats x) {
    return __builtin_convertvector(exponential(__builtin_convertvector(x, F64)), Floats);
  });
}

// A constant as its leading 11 bits or so, and the rest.
struct Halved {
  float high, low;
  constexpr explicit Halved(double x)
      : high(static_cast<float>(static_cast<int>(x * 2048 + 0.5)) / 2048),
        low(static_cast<float>(x - high)) {}
};

// Within 1.5 units in the last place, and exact at whole powers of the base.
template <Op kOp>
void logarithms(const Operand* in, uint8_t* out, int64_t count) {
  map<F32>(in, out, count, [](F32 x) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    constexpr double kScale = kOp == Op::log2 ? log2e : kOp == Op::log10 ? log10e : 1;
    // x = 2^exponent * (1 + f), where 1 + f lies between the roots of 1/2 and of 2.
    constexpr uint32_t kRootOfHalf = 0x3F3504F3;
    const auto tiny = x < 0x1p-126F;
    const U32 bits = U32(tiny ? x * 0x1p24F : x) - kRootOfHalf;
    const I32 exponent = (I32(bits) >> 23) - (tiny ? I32{} + 24 : I32{});
    const F32 f = F32((bits & 0x7FFFFF) + kRootOfHalf) - 1;
    // log(1 + f) = 2 atanh(s), whose series is taken as f less a small rest.
    const F32 s = f / (2 + f), z = s * s;
    const F32 rest = s * (f - z * (2.F / 3 + z * (2.F / 5 + z * (2.F / 7 + z * (2.F / 9)))));
    // Products of leading halves are exact, and the small terms are added first.
    const F32 whole = __builtin_convertvector(exponent, F32), f_high = F32(I32(f) & ~0xFFF);
    constexpr Halved kOne(kScale), kTwo(kScale * ln2);
    const F32 small = (f - f_high - rest) * float{kScale} + f_high * kOne.low + whole * kTwo.low;
    F32 result = whole * kTwo.high + (f_high * kOne.high + small);
    result = x < kInfinity ? result : x;
    result = x == 0 ? F32{} - kInfinity : result;
    return x < 0 ? F32{} + std::numeric_limits<float>::quiet_NaN() : result;
  });
}

// Of a float32's size, to about 1e-13. At 0 and infinity it is just large enough for any power.
HR_INLINE F64 logarithm(F64 x) {
  constexpr uint64_t kRootOfHalf = 0x3FE6A09E667F3BCD, kFraction = (uint64_t{1} << 52) - 1;
  const U64 bits = U64(x) + ((uint64_t{1023} << 52) - kRootOfHalf);
  // By way of the low bits of 2^52, since only AVX-512 converts such integers.
  const F64 exponent = F64(bits >> 52 | U64(F64{} + 0x1p52)) - (0x1p52 + 1023);
  const F64 near_one = F64((bits & kFraction) + kRootOfHalf);
  const F64 s = (near_one - 1) / (near_one + 1), z = s * s, z2 = z * z;
  const F64 low = (2 + z * (2. / 3)) + z2 * (2. / 5 + z * (2. / 7));
  const F64 high = (2. / 9 + z * (2. / 11)) + z2 * (2. / 13 + z * (2. / 15));
  const F64 result = exponent * ln2 + s * (low + z2 * z2 * high);
  return x == 0 ? F64{} - 0x1p200 : x < 0x1p200 ? result : x > 0 ? F64{} + 0x1p200 : x;
}

// With the special cases of the C library's pow.
HR_INLINE F64 power(F64 x, F64 y) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  const F64 size = F64(U64(x) & ~kSign);
  // An infinite exponent becomes one that is as good, and whose product with 0 is 0.
  y = y > 0x1p130 ? F64{} + 0x1p130 : y < -0x1p130 ? F64{} - 0x1p130 : y;
  F64 times = F64(U64(y) & ~kSign);
  times = times > 0x1p24 ? F64{} + 0x1p24 : times;  // every float32 from there on is even
  const F64 shifted = times + 0x1p52;
  const auto whole = shifted - 0x1p52 == times;
  const F64 magnitude = exponential(y * logarithm(size));
  const F64 fractional =
      (x < 0) & (size < 0x1p200) ? F64{} + std::numeric_limits<double>::quiet_NaN() : magnitude;
  const F64 result = whole ? F64(U64(magnitude) | (U64(x) & U64(shifted) << 63)) : fractional;
  return (y == 0) | (x == 1) ? F64{} + 1 : y == 2 ? x * x : result;
}

void powers(const Operand* in, uint8_t* out, int64_t count) {
  if (in[1].step == 0 && element<float>(in[1].data, 0) == 2) {
    return map<F32>(in, out, count, [](F32 x) { return x * x; });
  }
  const Operand x = in[0], y = in[1];
  const auto raise = [&](size_t at, size_t bytes) __attribute__((always_inline)) {
    const auto read = [&](Operand operand) {
      Floats values{};
      std::memcpy(&values, operand.data + (operand.step == 0 ? 0 : at), bytes);
      return __builtin_convertvector(values, F64);
    };
    const Floats result = __builtin_convertvector(power(read(x), read(y)), Floats);
    std::memcpy(out + at, &result, bytes);
  };
  const size_t bytes = 4 * count, rest = bytes % sizeof(Floats);
  for (size_t at = 0; at < bytes - rest; at += sizeof(Floats)) raise(at, sizeof(Floats));
  if (rest != 0) raise(bytes - rest, rest);
}

}  // namespace

Loop find_float_loop(Op op) {
  // clang-format off
  switch (op) {
    case Op::floor: return round_floats<false>;
    case Op::ceil: return round_floats<true>;
    case Op::exp: return exps;
    case Op::log: return logarithms<Op::log>;
    case Op::log2: return logarithms<Op::log2>;
    case Op::log10: return logarithms<Op::log10>;
    case Op::power: return powers;
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace headrace::HR_TARGET

// Elements of any type, and the casts between them. They give the bits of native/kernels.
#pragma once

#include "descriptors/tensor.h"
#include "grid.h"

namespace hr {

template <class T>
inline constexpr bool kIsFloat = kSame<T, float> || kSame<T, double>;
// For integers.
template <class T>
inline constexpr T kHighest = static_cast<T>(~uint64_t{0} >> (64 - 8 * sizeof(T) + (T(-1) < T(1))));
template <class T>
inline constexpr T kLowest = static_cast<T>(T(-1) < T(1) ? -kHighest<T> - 1 : 0);

constexpr bool is_float(DType type) { return type >= DType::f16 && type <= DType::f64; }
// Whether float32 holds every value of the type.
constexpr bool fits_float(DType type) { return size_of(type) <= 2 || type == DType::f32; }

// Returns `body(T{})` for the integer type that `type` names.
template <class Body>
HR_INLINE auto with_integer(DType type, Body body) {
  // clang-format off
  switch (type) {
    case DType::u8: return body(uint8_t{});
    case DType::u16: return body(uint16_t{});
    case DType::u32: return body(uint32_t{});
    case DType::u64: return body(uint64_t{});
    case DType::i8: return body(int8_t{});
    case DType::i16: return body(int16_t{});
    case DType::i32: return body(int32_t{});
    default: return body(int64_t{});
  }
  // clang-format on
}

// Returns `body(T{})` for the unsigned type of `size` bytes, to move elements of any type.
template <class Body>
HR_INLINE auto with_size(int size, Body body) {
  if (size == 1) return body(uint8_t{});
  if (size == 2) return body(uint16_t{});
  return size == 4 ? body(uint32_t{}) : body(uint64_t{});
}

// As in fn.cast: saturates, rounds halves away from zero, and takes NaN to 0.
template <class To, class From>
HR_INLINE To saturate(From x) {
  if constexpr (kIsFloat<To>) {
    return static_cast<To>(x);
  } else if constexpr (kIsFloat<From>) {
    if (x >= static_cast<From>(kHighest<To>)) return kHighest<To>;
    if (x <= static_cast<From>(kLowest<To>)) return kLowest<To>;
    if constexpr (kSame<From, float>) {
      return x == x ? static_cast<To>(roundf(x)) : To{0};
    } else {
      return x == x ? static_cast<To>(round(x)) : To{0};
    }
  } else {
    static_assert(kSame<From, int64_t>);
    constexpr int64_t kHigh = sizeof(To) == 8 ? kHighest<int64_t> : int64_t(kHighest<To>);
    return static_cast<To>(clamp<int64_t>(x, kLowest<To>, kHigh));
  }
}

// The product of two fixed-point words, as the CPU's vectors round it.
HR_INLINE int multiply_round(int a, int b) { return (a * b + (1 << 14)) >> 15; }

// Of the two floats around x, the odd one. A second rounding then gives what one would have.
HR_INLINE float round_to_odd(double x) {
  const float nearest = static_cast<float>(x);
  if (nearest == x || x != x) return nearest;
  return bit_cast<float>((bit_cast<uint32_t>(nearest) - (fabsf(nearest) > fabs(x))) | 1);
}

// The element that `at(T{})` gives as a T. `Real` is float, double, or for integer types int64_t.
template <class Real, class At>
HR_INLINE Real decode(DType type, At at) {
  if (type == DType::u8) return at(uint8_t{});
  if constexpr (kIsFloat<Real>) {
    if (type == DType::f32) return at(float{});
    if (type == DType::f16) return from_half(at(uint16_t{}));
    if (type == DType::f64) return static_cast<Real>(at(double{}));
  } else if (type == DType::u64) {
    return static_cast<Real>(min<uint64_t>(at(uint64_t{}), kHighest<int64_t>));
  }
  if (type == DType::boolean) return at(uint8_t{}) != 0;
  return with_integer(type, [&](auto zero) { return static_cast<Real>(at(zero)); });
}

// The reverse, by `saturate`. A bool is rounded first, and NaN is true.
template <class Real, class Put>
HR_INLINE void encode(DType type, Real x, Put put) {
  if constexpr (kIsFloat<Real>) {
    if (type == DType::f32) return put(static_cast<float>(x));
    if (type == DType::f64) return put(static_cast<double>(x));
    if (type == DType::f16) return put(to_half(kSame<Real, float> ? float(x) : round_to_odd(x)));
    if (type == DType::boolean) return put(uint8_t{!(x < Real(0.5) && x > Real(-0.5))});
  } else if (type == DType::boolean) {
    return put(uint8_t{x != 0});
  }
  with_integer(type, [&](auto zero) { put(saturate<decltype(zero)>(x)); });
}

// Returns `body(Real{})` for the type that a cast goes through.
template <class Body>
HR_INLINE auto with_carrier(DType from, DType to, bool normalises, Body body) {
  const bool single = normalises || to == DType::f32 || fits_float(from);
  if (to == DType::f64 || (!single && from == DType::f64)) return body(double{});
  return single || is_float(to) ? body(float{}) : body(int64_t{});
}

template <class Real>
HR_INLINE Real load(DType type, const uint8_t* data, int64_t index = 0) {
  return decode<Real>(
      type, [&](auto zero) { return reinterpret_cast<const decltype(zero)*>(data)[index]; });
}

template <class Real>
HR_INLINE void store(DType type, uint8_t* data, int64_t index, Real x) {
  encode(type, x, [&](auto value) { reinterpret_cast<decltype(value)*>(data)[index] = value; });
}

template <class Real>
HR_INLINE Real load(const Tensor& packed, int64_t index) {
  return load<Real>(packed.dtype, packed.data, index);
}

template <class Real>
HR_INLINE void store(const Tensor& packed, int64_t index, Real x) {
  store(packed.dtype, packed.data, index, x);
}

// Divides `index` by `extent`, and returns the remainder. A GPU takes long over 64 bits.
HR_INLINE int64_t peel(int64_t& index, int64_t extent) {
  const int64_t before = index;
  index = (index | extent) >> 32 == 0 ? static_cast<uint32_t>(index) / static_cast<uint32_t>(extent)
                                      : index / extent;
  return before - index * extent;
}

// The product of the extents of axes `first` to `end` - 1.
HR_INLINE int64_t count_of(const Tensor& tensor, int first, int end) {
  int64_t count = 1;
  for (int axis = first; axis < end; ++axis) count *= tensor.shape[axis];
  return count;
}

}  // namespace hr

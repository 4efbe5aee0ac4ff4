// An element of any type in 64 bits: integers extended by their sign, and floats as they are
// stored.
#pragma once

#include "values.h"

namespace hr {

constexpr bool is_signed(DType type) { return type >= DType::i8 && type <= DType::i64; }

// Keeps the low bits that the type has.
HR_INLINE uint64_t wrap(DType type, uint64_t bits) {
  const int unused = 64 - 8 * size_of(type);
  bits <<= unused;
  return is_signed(type) ? static_cast<int64_t>(bits) >> unused : bits >> unused;
}

HR_INLINE uint64_t load_bits(const Tensor& packed, int64_t index) {
  const auto read = [&](auto zero) -> uint64_t { return packed.as<decltype(zero)>()[index]; };
  return wrap(packed.dtype, with_size(size_of(packed.dtype), read));
}

HR_INLINE void store_bits(const Tensor& packed, int64_t index, uint64_t bits) {
  with_size(size_of(packed.dtype), [&](auto zero) {
    packed.as<decltype(zero)>()[index] = static_cast<decltype(zero)>(bits);
  });
}

// `load` and `store`, for bits.
template <class Real>
HR_INLINE Real from_bits(DType type, uint64_t bits) {
  return decode<Real>(type, [&](auto zero) {
    memcpy(&zero, &bits, sizeof(zero));
    return zero;
  });
}

template <class Real>
HR_INLINE uint64_t to_bits(DType type, Real x) {
  uint64_t bits = 0;
  encode(type, x, [&](auto value) { memcpy(&bits, &value, sizeof(value)); });
  return wrap(type, bits);
}

// As fn.cast.
HR_INLINE uint64_t cast_bits(DType from, DType to, uint64_t bits) {
  if (from == to) return bits;
  return with_carrier(from, to, false, [&](auto zero) {
    return to_bits(to, from_bits<decltype(zero)>(from, bits));
  });
}

}  // namespace hr

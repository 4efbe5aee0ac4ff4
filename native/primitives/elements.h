// Element types for kernels that take any of them.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/call.h"

namespace headrace::primitives {

template <class T>
inline constexpr DType kTypeOf = std::is_same_v<T, uint8_t>    ? DType::u8
                                 : std::is_same_v<T, uint16_t> ? DType::u16
                                 : std::is_same_v<T, uint32_t> ? DType::u32
                                 : std::is_same_v<T, uint64_t> ? DType::u64
                                 : std::is_same_v<T, int8_t>   ? DType::i8
                                 : std::is_same_v<T, int16_t>  ? DType::i16
                                 : std::is_same_v<T, int32_t>  ? DType::i32
                                 : std::is_same_v<T, int64_t>  ? DType::i64
                                 : std::is_same_v<T, float>    ? DType::f32
                                 : std::is_same_v<T, double>   ? DType::f64
                                                               : DType::boolean;

// `count` elements at `data`, as kernels::convert takes them.
inline Tensor vector_of(void* data, DType type, int64_t count) {
  return {static_cast<uint8_t*>(data), type, 1, {count}, {size_of(type)}};
}

// Calls `body(T{})` for the one of `Types` that `type` names.
template <class... Types, class Body>
void with_type(DType type, Body&& body) {
  require(((type == kTypeOf<Types> && (body(Types{}), true)) || ...), "an element type");
}

// Any type but float16, which kernels::convert reads and writes.
template <class Body>
void with_any_type(DType type, Body&& body) {
  with_type<uint8_t, uint16_t, uint32_t, uint64_t, int8_t, int16_t, int32_t, int64_t, float, double,
            bool>(type, body);
}

// As in fn.cast: saturates, rounds halves away from zero, and takes NaN to 0.
template <class To, class From>
To saturate(From value) {
  static_assert(std::is_floating_point_v<From> && !std::is_same_v<To, bool>);
  if constexpr (std::is_floating_point_v<To>) {
    return static_cast<To>(value);
  } else {
    using Limits = std::numeric_limits<To>;
    const From whole = std::round(value);
    if (whole >= static_cast<From>(Limits::max())) return Limits::max();
    if (whole <= static_cast<From>(Limits::min())) return Limits::min();
    return std::isnan(whole) ? To{0} : static_cast<To>(whole);
  }
}

}  // namespace headrace::primitives

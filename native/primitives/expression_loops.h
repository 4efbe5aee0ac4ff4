// The loops that an expression's steps run.
#pragma once

#include <cstring>
#include <type_traits>

#include "core/target.h"
#include "primitives/expression.h"

namespace headrace::primitives {

inline constexpr int64_t kChunk = 64;  // elements

// Consecutive elements, or with a step of 0 one chunk of equal ones that is read again and again.
struct Operand {
  const uint8_t* data = nullptr;
  int64_t step = 0;  // bytes from one chunk to the next
};

// `out` overlaps no operand.
using Loop = void (*)(const Operand* in, uint8_t* out, int64_t count);

struct ExpressionLoops {
  // Null where `op` has no vector loop for operands of that type.
  Loop (*find)(Op op, DType);
  Loop (*find_cast)(DType from, DType to);
  // Writes each of `count` elements of `size` bytes `times` times.
  void (*stutter)(const uint8_t* from, uint8_t* to, int64_t count, int64_t size, int64_t times);
  // Copies past the cache. `end_streaming` must follow.
  void (*stream_out)(const uint8_t* from, uint8_t* to, int64_t bytes);
};

// The loops that take one element at a time. Null where there is none.
Loop find_scalar_loop(Op op, DType type);

// Each target has its own copies of these, which the linker must not merge.
namespace {

template <class T>
inline T element(const uint8_t* data, int64_t index) {
  T value;
  std::memcpy(&value, data + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
inline void put(uint8_t* data, int64_t index, T value) {
  std::memcpy(data + index * sizeof(T), &value, sizeof(T));
}

// Calls `body(T{})` for an integer type, and gives null for another. A bool counts as a byte.
template <class Body>
Loop for_integer(DType type, Body body) {
  // clang-format off
  switch (type) {
    case DType::boolean:
    case DType::u8: return body(uint8_t{});
    case DType::u16: return body(uint16_t{});
    case DType::u32: return body(uint32_t{});
    case DType::u64: return body(uint64_t{});
    case DType::i8: return body(int8_t{});
    case DType::i16: return body(int16_t{});
    case DType::i32: return body(int32_t{});
    case DType::i64: return body(int64_t{});
    default: return nullptr;
  }
  // clang-format on
}

template <class Body>
Loop for_float(DType type, Body body) {
  return type == DType::f32 ? body(float{}) : type == DType::f64 ? body(double{}) : nullptr;
}

}  // namespace
}  // namespace headrace::primitives

namespace headrace {
HR_PER_TARGET(extern const primitives::ExpressionLoops kExpressionLoops)
HR_PER_TARGET(primitives::Loop find_float_loop(primitives::Op op))
}  // namespace headrace

// A strided view of one sample. It owns nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace headrace {

using Bytes = std::span<const uint8_t>;

// The values are those of `types.DALIDataType`.
enum class DType : uint8_t { u8, u16, u32, u64, i8, i16, i32, i64, f16, f32, f64, boolean };

constexpr int64_t size_of(DType type) {
  constexpr std::array<int64_t, 12> kSizes{1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 1};
  return kSizes[static_cast<size_t>(type)];
}

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> step) {
  return divide_up(value, step) * step;
}

inline constexpr int kMaxRank = 8;

struct Tensor {
  uint8_t* data = nullptr;  // the element at index 0 of every axis
  DType dtype = DType::u8;
  int rank = 0;
  std::array<int64_t, kMaxRank> shape{};
  // In bytes. A flipped axis has a negative stride, a repeated one 0.
  std::array<int64_t, kMaxRank> stride{};

  int64_t count() const {
    int64_t total = 1;
    for (int axis = 0; axis < rank; ++axis) total *= shape[axis];
    return total;
  }

  int64_t bytes() const { return count() * size_of(dtype); }

  // Sets the strides to row-major order with no gaps.
  void pack() {
    int64_t step = size_of(dtype);
    for (int axis = rank - 1; axis >= 0; --axis) {
      stride[axis] = step;
      step *= shape[axis];
    }
  }

  bool is_packed() const {
    int64_t step = size_of(dtype);
    for (int axis = rank - 1; axis >= 0; step *= shape[axis--]) {
      if (shape[axis] != 1 && stride[axis] != step) return false;
    }
    return true;
  }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }

  void narrow(int axis, int64_t start, int64_t extent) {
    if (extent > 0) data += start * stride[axis];
    shape[axis] = extent;
  }

  void flip(int axis) {
    if (shape[axis] > 0) data += (shape[axis] - 1) * stride[axis];
    stride[axis] = -stride[axis];
  }
};

}  // namespace headrace

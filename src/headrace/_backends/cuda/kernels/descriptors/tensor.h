// A strided view of one sample in GPU memory.
#pragma once

#include "descriptors/launch.h"

namespace hr {

// The values are those of `types.DALIDataType`.
enum class DType : uint8_t { u8, u16, u32, u64, i8, i16, i32, i64, f16, f32, f64, boolean };

// Four bits a type, which needs no table in memory.
constexpr int size_of(DType type) { return 0x184284218421 >> 4 * static_cast<int>(type) & 15; }

inline constexpr int kMaxRank = 8;

// Elements are aligned to their size, and no more.
struct Tensor {
  uint8_t* data;  // the element at index 0 of every axis
  int64_t count;
  int64_t shape[kMaxRank];
  int64_t stride[kMaxRank];  // in bytes
  int32_t rank;
  DType dtype;

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

}  // namespace hr

// Rows of floats, turned so that each has one lane of a run of vectors. For *.simd.cpp files only.
#pragma once

#include "kernels/vectors.h"

namespace headrace::HR_TARGET {

// Calls `take(i, v)` for each i below `length`, where v[lane] is rows[lane][i].
template <class Take>
HR_INLINE void read_across(const float* const* rows, int64_t length, Take take) {
  int64_t i = 0;
  for (; i + 4 <= length; i += 4) {
    F32 four[4];
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) {
      four[j] = load_lanes<F32>([&](int part) { return rows[4 * part + j] + i; });
    }
    transpose_lanes(four);
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) take(i + j, four[j]);
  }
  for (; i < length; ++i) {
    F32 one{};
    for (int lane = 0; lane < kFloats; ++lane) one[lane] = rows[lane][i];
    take(i, one);
  }
}

// Writes the first `rows` lanes of `length` vectors as rows, one after the other.
inline void write_across(const F32* from, int64_t length, int64_t rows, float* to) {
  int64_t i = 0;
  for (; rows == kFloats && i + 4 <= length; i += 4) {
    F32 four[4] = {from[i], from[i + 1], from[i + 2], from[i + 3]};
    transpose_lanes(four);
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) {
      store_lanes([&](int part) { return to + (4 * part + j) * length + i; }, four[j]);
    }
  }
  for (; i < length; ++i) {
    for (int lane = 0; lane < rows; ++lane) to[lane * length + i] = from[i][lane];
  }
}

}  // namespace headrace::HR_TARGET

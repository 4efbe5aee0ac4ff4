#include "primitives/project.h"

#include "primitives/lanes.h"

namespace headrace::primitives::HR_TARGET {
namespace {

using namespace headrace::HR_TARGET;

// One row of the matrix, times kCount adjacent V of each of the input's rows.
template <class V, int kCount>
HR_INLINE void weigh(const BandedMatrix& matrix, int64_t row, const float* in, int64_t stride,
                     float* out) {
  constexpr int kWidth = sizeof(V) / sizeof(float);
  const float* weights = matrix.weights + row * matrix.columns;
  V sums[kCount] = {};
  for (int64_t k = matrix.bands[2 * row]; k < matrix.bands[2 * row + 1]; ++k) {
#pragma GCC unroll 4
    for (int j = 0; j < kCount; ++j) sums[j] += load<V>(in + k * stride + j * kWidth) * weights[k];
  }
#pragma GCC unroll 4
  for (int j = 0; j < kCount; ++j) store(out + j * kWidth, sums[j]);
}

void multiply_plane(const BandedMatrix& matrix, const float* in, int64_t inner, int64_t strip,
                    float* out) {
  for (int64_t start = 0; start < inner; start += strip) {
    const int64_t end = start + strip < inner ? start + strip : inner;
    for (int64_t row = 0; row < matrix.rows; ++row) {
      float* to = out + row * inner;
      int64_t i = start;
      for (; i + 4 * kFloats <= end; i += 4 * kFloats) {
        weigh<F32, 4>(matrix, row, in + i, inner, to + i);
      }
      for (; i < end && inner >= kFloats; i += kFloats) {
        const int64_t at = i + kFloats <= inner ? i : inner - kFloats;
        weigh<F32, 1>(matrix, row, in + at, inner, to + at);
      }
      for (; i < end; ++i) weigh<float, 1>(matrix, row, in + i, inner, to + i);
    }
  }
}

// Along the last axis, each of the input's rows gets a lane.
void multiply_rows(const BandedMatrix& matrix, const float* in, int64_t outer, float* out,
                   Arena& arena) {
  auto* turned = arena.allocate<float>(matrix.columns * kFloats);
  F32* results = arena.allocate<F32>(matrix.rows);
  for (int64_t first = 0; first < outer; first += kFloats) {
    const int64_t lanes = outer - first < kFloats ? outer - first : kFloats;
    const float* rows[kFloats];
    for (int lane = 0; lane < kFloats; ++lane) {
      rows[lane] = in + (first + (lane < lanes ? lane : 0)) * matrix.columns;
    }
    read_across(rows, matrix.columns, [=](int64_t k, F32 x) { store(turned + k * kFloats, x); });
    for (int64_t row = 0; row < matrix.rows; ++row) {
      weigh<F32, 1>(matrix, row, turned, kFloats, reinterpret_cast<float*>(results + row));
    }
    write_across(results, matrix.rows, lanes, out + first * matrix.rows);
  }
}

}  // namespace

void multiply_banded(const BandedMatrix& matrix, const float* in, int64_t outer, int64_t inner,
                     float* out, Arena& arena) {
  if (inner == 1) return multiply_rows(matrix, in, outer, out, arena);
  // Bands overlap, so what one reads of a strip should still be in the first cache for the next.
  int64_t widest = 1;
  for (int64_t row = 0; row < matrix.rows; ++row) {
    const int64_t width = matrix.bands[2 * row + 1] - matrix.bands[2 * row];
    if (width > widest) widest = width;
  }
  const int64_t strip = 64 * (1 + 128 / widest);
  for (int64_t plane = 0; plane < outer; ++plane) {
    multiply_plane(matrix, in + plane * matrix.columns * inner, inner, strip,
                   out + plane * matrix.rows * inner);
  }
}

}  // namespace headrace::primitives::HR_TARGET

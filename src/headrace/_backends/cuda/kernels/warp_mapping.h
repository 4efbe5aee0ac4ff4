// Where each output pixel of a warp comes from, as in native/primitives/warp_mapping.cpp.
#pragma once

#include "planes.h"
#include "shared/draws.h"

namespace hr {

// The places of a warp's numbers.
enum WarpNumber { kFirstAxis, kAxes, kFilter, kOutside, kFill, kMask, kKind, kParameters };

enum class MappingKind : uint8_t { affine, waves, bulge, jitter, maps, grid };

struct Point {
  float axis[3];  // x, y and z
};

// 3-D, whatever the warp is.
struct Matrix {
  double row[3][4];

  HR_INLINE bool invert() {
    const Matrix m = *this;
    const auto cofactor = [&](int i, int j) {
      const double *a = m.row[(i + 1) % 3], *b = m.row[(i + 2) % 3];
      return a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3];
    };
    double determinant = 0;
    for (int j = 0; j < 3; ++j) determinant += m.row[0][j] * cofactor(0, j);
    if (determinant == 0) return false;
    for (int i = 0; i < 3; ++i) {
      row[i][3] = 0;
      for (int j = 0; j < 3; ++j) {
        row[i][j] = cofactor(j, i) / determinant;
        row[i][3] -= row[i][j] * m.row[j][3];
      }
    }
    return true;
  }
};

// The `size` numbers for `plane`, of an input that has them once or for each frame.
HR_INLINE const float* part_of(const Tensor& all, int64_t size, int64_t plane, int64_t planes) {
  return all.as<float>() + (all.count == size ? 0 : plane / (planes / (all.count / size)) * size);
}

// Leaves each plane's Matrix in the scratch.
HR_INLINE void warp_matrices(const Call& call, const Block& block) {
  if (call.numbers[kMask] == 0 || call.in[0].count == 0) return;
  const auto dims = static_cast<int>(call.whole(kAxes)), size = dims * (dims + 1);
  const int64_t planes = count_of(call.in[0], 0, static_cast<int>(call.whole(kFirstAxis)));
  block.spread(planes, [&](int64_t plane) {
    const float* given = call.in_count > 1 ? part_of(call.in[1], size, plane, planes) : nullptr;
    Matrix matrix{{{}, {}, {0, 0, 1, 0}}};
    for (int i = 0; i < size; ++i) {
      const int column = i % (dims + 1);
      matrix.row[i / (dims + 1)][column == dims ? 3 : column] =
          given ? given[i] : static_cast<float>(call.numbers[kParameters + 1 + i]);
    }
    if (call.numbers[kParameters] != 0 && !matrix.invert()) block.fail(0);
    reinterpret_cast<Matrix*>(call.scratch)[plane] = matrix;
  });
}
HR_ENTRY(warp_matrices)

// Whether a step along an output row is a step along an input row.
HR_INLINE bool keeps_rows(const Call& call, int64_t plane) {
  if (MappingKind(call.whole(kKind)) != MappingKind::affine) return false;
  const Matrix& matrix = reinterpret_cast<const Matrix*>(call.scratch)[plane];
  return matrix.row[0][0] == 1 && matrix.row[1][0] == 0;
}

// For pixel `index` of `out`. Sets the `plane` that it is in.
HR_INLINE Point source_of(const Call& call, const Volumes& out, int64_t index, int64_t& plane) {
  using Kind = MappingKind;
  const int64_t width = out.extent[2], height = out.extent[1];
  plane = index;
  const int64_t column = peel(plane, width), row = peel(plane, height);
  const int64_t slice = peel(plane, out.extent[0]);
  const auto x = static_cast<float>(column), y = static_cast<float>(row);
  const auto number = [&](int i) { return static_cast<float>(call.numbers[kParameters + i]); };
  switch (Kind(call.whole(kKind))) {
    case Kind::affine: {
      Point point{};
      HR_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        if (axis == call.whole(kAxes)) break;
        const double* const m = reinterpret_cast<const Matrix*>(call.scratch)[plane].row[axis];
        const double offset = m[1] * (double(row) + 0.5) + m[2] * (double(slice) + 0.5) + m[3];
        point.axis[axis] = (x + 0.5F) * static_cast<float>(m[0]) + static_cast<float>(offset);
      }
      return point;
    }
    case Kind::waves:
      return {{x + number(0) * float(sin(double(number(1) * y + number(2)))),
               y + number(3) * float(cos(double(number(4) * x + number(5))))}};
    case Kind::bulge: {
      const float middle_x = float(width) / 2, middle_y = float(height) / 2;
      const float dx = x + 0.5F - middle_x, dy = y + 0.5F - middle_y;
      const float scale = sqrtf(dx * dx + dy * dy) / max(floorf(max(middle_x, middle_y)), 1.0F);
      return {{middle_x + scale * dx, middle_y + scale * dy}};
    }
    case Kind::jitter: {
      const int64_t degree = call.whole(kParameters);
      const uint64_t bits = mix(derive(call.key, call.position) + (index + 1) * kGolden);
      const auto moved = [&](int64_t place, uint64_t draw, int64_t extent) {
        place += static_cast<int64_t>(draw * degree >> 32) - degree / 2;
        return static_cast<float>(clamp<int64_t>(place, 0, extent - 1)) + 0.5F;
      };
      return {{moved(column, bits >> 32, width), moved(row, bits & 0xFFFFFFFF, height)}};
    }
    case Kind::maps: {
      const auto from = [&](int input) {
        return part_of(call.in[input], width * height, plane, out.count)[row * width + column];
      };
      return {{from(1) + number(0), from(2) + number(0)}};
    }
    default: {
      const float cosine = number(0), sine = number(1), tile = number(4);
      const auto covered = [&](float place) {
        return place - floorf(clamp(place / tile, -0x1p30F, 0x1p30F)) * tile < number(5);
      };
      const bool masked = covered(x * cosine + (-y * sine - number(2))) &&
                          covered(x * sine + (y * cosine - number(3)));
      return {{masked ? -1 : x, y}};
    }
  }
}

}  // namespace hr

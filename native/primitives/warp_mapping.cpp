#include "primitives/warp_mapping.h"

#include <algorithm>
#include <cmath>

namespace headrace::primitives::warping {
namespace {

float narrow(auto value) { return static_cast<float>(value); }

}  // namespace

// The parameters are the fields of the mappings in _tape/primitives/warp.py.
Mapping::Mapping(const Call& call, size_t first, int dims, Extents out, int64_t planes)
    : call_(call),
      first_(first),
      kind_(static_cast<Kind>(call.whole(first))),
      dims_(dims),
      out_(out),
      planes_(planes),
      state_(runtime::derive(call.key, static_cast<uint64_t>(call.position))) {
  require(kind_ == Kind::affine || (kind_ <= Kind::grid && dims == 2), "a warp's mapping");
  if (kind_ != Kind::waves) return;
  column_shifts_ = call.arena.allocate<float>(out[0]);
  for (int64_t x = 0; x < out[0]; ++x) {
    const float angle = narrow(parameter(4)) * narrow(x) + narrow(parameter(5));
    column_shifts_[x] = narrow(parameter(3)) * std::cos(angle);
  }
}

const float* Mapping::part_of(size_t input, int64_t size, int64_t plane) const {
  require(input < call_.in.size() && call_.in[input].dtype == DType::f32, "a warp's operands");
  const int64_t parts = call_.in[input].count() / size;
  require(parts > 0 && planes_ % parts == 0, "a warp's frames");
  return call_.in[input].as<const float>() + plane / (planes_ / parts) * size;
}

bool Mapping::select(int64_t plane) {
  if (kind_ == Kind::maps) {
    for (size_t i = 0; i < 2; ++i) maps_[i] = part_of(1 + i, out_[0] * out_[1], plane);
  }
  if (kind_ != Kind::affine) return true;
  const int size = dims_ * (dims_ + 1);
  const float* given = call_.in.size() > 1 ? part_of(1, size, plane) : nullptr;
  matrix_ = {{{}, {}, {0, 0, 1, 0}}};
  for (int i = 0; i < size; ++i) {
    const int column = i % (dims_ + 1);
    matrix_[i / (dims_ + 1)][column == dims_ ? 3 : column] =
        given ? given[i] : narrow(parameter(1 + i));
  }
  return parameter(0) == 0 || invert();
}

bool Mapping::invert() {
  const auto m = matrix_;
  const auto cofactor = [&](int row, int column) {
    const int r1 = (row + 1) % 3, r2 = (row + 2) % 3, c1 = (column + 1) % 3, c2 = (column + 2) % 3;
    return m[r1][c1] * m[r2][c2] - m[r1][c2] * m[r2][c1];
  };
  double determinant = 0;
  for (int column = 0; column < 3; ++column) determinant += m[0][column] * cofactor(0, column);
  if (determinant == 0) return false;
  for (int i = 0; i < 3; ++i) {
    matrix_[i][3] = 0;
    for (int j = 0; j < 3; ++j) {
      matrix_[i][j] = cofactor(j, i) / determinant;
      matrix_[i][3] -= matrix_[i][j] * m[j][3];
    }
  }
  return true;
}

void Mapping::jitter(Run& run) {
  const int64_t degree = call_.whole(first_ + 1);
  require(degree > 0 && degree < INT32_MAX, "the jitter's degree");
  const auto choices = static_cast<uint64_t>(degree);
  const auto moved = [&](int64_t place, uint64_t draw, int64_t extent) {
    place += static_cast<int64_t>(draw * choices >> 32) - degree / 2;
    return narrow(std::clamp<int64_t>(place, 0, extent - 1)) + 0.5F;
  };
  uint64_t state = state_;
  for (int i = 0; i < run.count; ++i) {
    const uint64_t bits = mix(state += kGolden);
    run.source[0][i] = moved(run.start[0] + i, bits >> 32, out_[0]);
    run.source[1][i] = moved(run.start[1], bits & UINT32_MAX, out_[1]);
  }
  state_ = state;
}

void Mapping::locate(Run& run) {
  const auto [left, row, slice] = run.start;
  float *const x = run.source[0], *const y = run.source[1];
  const int count = run.count;
  switch (kind_) {
    case Kind::affine:
      for (int axis = 0; axis < dims_; ++axis) {
        const auto& m = matrix_[axis];
        const double offset = m[1] * (static_cast<double>(row) + 0.5) +
                              m[2] * (static_cast<double>(slice) + 0.5) + m[3];
        HR_DISPATCH(warp_ramp)(run.source[axis], count, narrow(left) + 0.5F, narrow(m[0]),
                               narrow(offset));
      }
      return;
    case Kind::waves: {
      const float top = narrow(row), angle = narrow(parameter(1)) * top + narrow(parameter(2));
      HR_DISPATCH(warp_ramp)(x, count, narrow(left), 1, narrow(parameter(0)) * std::sin(angle));
      std::transform(column_shifts_ + left, column_shifts_ + left + count, y,
                     [top](float shift) { return top + shift; });
      return;
    }
    case Kind::bulge: {
      const float middle_x = narrow(out_[0]) / 2, middle_y = narrow(out_[1]) / 2;
      const float radius = std::max({std::floor(middle_x), std::floor(middle_y), 1.0F});
      return HR_DISPATCH(warp_bulge)(x, y, count, narrow(left) + 0.5F - middle_x,
                                     narrow(row) + 0.5F - middle_y, radius, middle_x, middle_y);
    }
    case Kind::jitter:
      return jitter(run);
    case Kind::grid: {
      const float cos = narrow(parameter(0)), sin = narrow(parameter(1)), top = narrow(row);
      HR_DISPATCH(warp_ramp)(x, count, narrow(left), cos, -top * sin - narrow(parameter(2)));
      HR_DISPATCH(warp_ramp)(y, count, narrow(left), sin, top * cos - narrow(parameter(3)));
      return HR_DISPATCH(warp_grid)(x, y, count, narrow(left), top, narrow(parameter(4)),
                                    narrow(parameter(5)));
    }
    case Kind::maps:
      for (int axis = 0; axis < 2; ++axis) {
        const float* from = maps_[axis] + row * out_[0] + left;
        std::transform(from, from + count, run.source[axis],
                       [shift = narrow(parameter(0))](float value) { return value + shift; });
      }
  }
}

}  // namespace headrace::primitives::warping

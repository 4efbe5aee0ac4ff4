#include "primitives/project.h"

#include "core/call.h"

namespace headrace::primitives {
namespace {

// In: the data, then the weights and the bands of each matrix. Numbers: the axis, and which matrix.
Status project(const Call& call) {
  const int64_t axis = call.whole(0), which = call.whole(1);
  require(which >= 0 && which < (std::ssize(call.in) - 1) / 2 && call.out.size() == 1,
          "project's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  const Tensor &weights = call.in[1 + 2 * which], &bands = call.in[2 + 2 * which];
  require(in.dtype == DType::f32 && out.dtype == DType::f32 && weights.dtype == DType::f32 &&
              bands.dtype == DType::i64,
          "project's types");
  require(axis >= 0 && axis < in.rank && axis < out.rank, "project's axis");
  const BandedMatrix matrix{out.shape[axis], in.shape[axis], weights.as<const float>(),
                            bands.as<const int64_t>()};
  const int64_t inner = out.stride[axis] / size_of(out.dtype);
  const int64_t outer = out.count() / (matrix.rows * inner);
  require(weights.count() == matrix.rows * matrix.columns && bands.count() == 2 * matrix.rows &&
              in.count() == outer * matrix.columns * inner,
          "project's shapes");
  for (const int64_t edge : std::span(matrix.bands, bands.count())) {
    require(edge >= 0 && edge <= matrix.columns, "project's bands");
  }
  HR_DISPATCH(multiply_banded)
  (matrix, in.as<const float>(), outer, inner, out.as<float>(), call.arena);
  return {};
}
HR_KERNEL(project);

}  // namespace
}  // namespace headrace::primitives

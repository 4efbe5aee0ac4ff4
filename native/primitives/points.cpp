// Maps points by an affine matrix.
#include "primitives/points.h"

#include <algorithm>

#include "kernels/kernels.h"
#include "primitives/elements.h"

namespace headrace::primitives {
namespace {

constexpr int64_t kChunk = 2048;  // numbers at a time, which stay in the first cache

// In: the points, and a matrix for all of them or for each index of their first axis.
Status map_points(const Call& call) {
  require(call.in.size() == 2 && call.out.size() == 1, "map_points's operands");
  const Tensor &in = call.in[0], &matrices = call.in[1], &out = call.out[0];
  require(in.rank > 0 && out.rank > 0 && matrices.dtype == DType::f32, "map_points's types");
  const int64_t n = in.shape[in.rank - 1], m = out.shape[out.rank - 1];
  const int64_t points = out.count() / m, frames = matrices.count() / (m * (n + 1));
  require(n > 0 && in.count() == points * n && frames > 0 && points % frames == 0,
          "map_points's shapes");

  const int64_t each = points / frames, most = std::max<int64_t>(kChunk / std::max(m, n), 1);
  float* const before = call.arena.allocate<float>(most * n);
  float* const after = call.arena.allocate<float>(most * m);
  const bool widens = in.dtype != DType::f32, narrows = out.dtype != DType::f32;
  for (int64_t done = 0, count = 0; done < points; done += count) {
    count = std::min(most, each - done % each);
    const Tensor from = vector_of(in.data + done * n * size_of(in.dtype), in.dtype, count * n);
    const Tensor to = vector_of(out.data + done * m * size_of(out.dtype), out.dtype, count * m);
    if (widens) kernels::convert(from, vector_of(before, DType::f32, count * n), {});
    HR_DISPATCH(map_points_by)(matrices.as<const float>() + done / each * m * (n + 1), m, n,
                               widens ? before : from.as<const float>(), count,
                               narrows ? after : to.as<float>());
    if (narrows) kernels::convert(vector_of(after, DType::f32, count * m), to, {});
  }
  return {};
}
HR_KERNEL(map_points);

}  // namespace
}  // namespace headrace::primitives

// Maps points by an affine matrix.
#include "descriptors/call.h"
#include "values.h"

namespace hr {

HR_INLINE void map_points(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &matrices = call.in[1], &out = call.out[0];
  const int64_t n = in.shape[in.rank - 1], m = out.shape[out.rank - 1], size = m * (n + 1);
  const int64_t in_frame = out.count / m / (matrices.count / size);
  block.spread(out.count, [&](int64_t i) {
    int64_t point = i;
    const int64_t own = peel(point, m);
    const float* const matrix = matrices.as<float>() + point / in_frame * size;
    // Scaling or flipping must not let one coordinate's NaN reach the others.
    bool diagonal = m == n;
    for (int64_t row = 0; row < m && diagonal; ++row) {
      for (int64_t j = 0; j < n; ++j) diagonal &= row == j || matrix[row * (n + 1) + j] == 0;
    }
    const float* const factors = matrix + own * (n + 1);
    const auto term = [&](int64_t j) { return factors[j] * load<float>(in, point * n + j); };
    float sum = term(diagonal ? own : 0);
    for (int64_t j = 1; j < n && !diagonal; ++j) sum += term(j);
    store(out, i, sum + factors[n]);
  });
}
HR_ENTRY(map_points)

}  // namespace hr

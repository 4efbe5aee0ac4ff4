// A banded matrix, applied along one axis.
#include "descriptors/call.h"
#include "values.h"

namespace hr {

HR_INLINE void project(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &out = call.out[0];
  const auto axis = static_cast<int>(call.whole(0));
  const float* const weights = call.in[1 + 2 * call.whole(1)].as<float>();
  const int64_t* const bands = call.in[2 + 2 * call.whole(1)].as<int64_t>();
  const int64_t columns = in.shape[axis], inner = count_of(out, axis + 1, out.rank);
  block.spread(out.count, [&](int64_t i) {
    int64_t outer = i;
    const int64_t within = peel(outer, inner), row = peel(outer, out.shape[axis]);
    float sum = 0;
    for (int64_t k = bands[2 * row]; k < bands[2 * row + 1]; ++k) {
      sum += in.as<float>()[(outer * columns + k) * inner + within] * weights[row * columns + k];
    }
    out.as<float>()[i] = sum;
  });
}
HR_ENTRY(project)

}  // namespace hr

// Keeps every n-th element of each axis.
#include "bits.h"
#include "descriptors/call.h"

namespace hr {

HR_INLINE void subsample(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &out = call.out[0];
  block.spread(out.count, [&](int64_t i) {
    int64_t from = 0, rest = i, inner = 1;
    for (int axis = in.rank - 1; axis >= 0; inner *= in.shape[axis--]) {
      from += peel(rest, out.shape[axis]) * call.whole(axis) * inner;
    }
    store_bits(out, i, load_bits(in, from));
  });
}
HR_ENTRY(subsample)

}  // namespace hr

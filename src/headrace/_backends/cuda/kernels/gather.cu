// Slices of one axis, in any order.
#include "descriptors/call.h"
#include "values.h"

namespace hr {

HR_INLINE void gather(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &out = call.out[0];
  const int axis = static_cast<int>(call.whole(0));
  const int64_t inner = count_of(in, axis + 1, in.rank);
  const int64_t* const indices = call.in[1].as<int64_t>();
  with_size(size_of(in.dtype), [&](auto zero) {
    using T = decltype(zero);
    block.spread(out.count, [&](int64_t i) {
      int64_t outer = i;
      const int64_t within = peel(outer, inner), slice = indices[peel(outer, out.shape[axis])];
      out.as<T>()[i] = in.as<T>()[(outer * in.shape[axis] + slice) * inner + within];
    });
  });
}
HR_ENTRY(gather)

}  // namespace hr

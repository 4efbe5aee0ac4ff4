// Each element comes from the last box that covers it. See _tape/primitives/paste.py.
#include "bits.h"
#include "descriptors/call.h"

namespace hr {

HR_INLINE void paste(const Call& call, const Block& block) {
  const Tensor &table = call.in[0], &fill = call.in[1], &out = call.out[0];
  const int rank = out.rank, width = 1 + 3 * rank;
  const int64_t boxes = table.count / width;
  block.spread(out.count, [&](int64_t i) {
    int64_t place[kMaxRank], rest = i;
    for (int axis = rank - 1; axis >= 0; --axis) place[axis] = peel(rest, out.shape[axis]);
    for (int64_t index = boxes - 1; index >= 0; --index) {
      const int64_t* const box = table.as<int64_t>() + index * width;
      bool covers = true;
      for (int axis = 0; axis < rank && covers; ++axis) {
        const int64_t within = place[axis] - box[2 + 3 * axis];
        covers = within >= 0 && within < box[3 + 3 * axis];
      }
      if (!covers) continue;
      if (box[0] < 0) break;
      const Tensor& from = call.in[2 + box[0]];
      int64_t at = 0;
      for (int axis = 0; axis < rank; ++axis) {
        if (from.shape[axis] == 1) continue;
        at = at * from.shape[axis] + place[axis] - box[2 + 3 * axis] + box[1 + 3 * axis];
      }
      return store_bits(out, i, cast_bits(from.dtype, out.dtype, load_bits(from, at)));
    }
    const float value = fill.as<float>()[fill.count == 1 ? 0 : place[call.whole(0)]];
    store(out, i, out.dtype < DType::f16 ? truncf(value) : value);
  });
}
HR_ENTRY(paste)

}  // namespace hr

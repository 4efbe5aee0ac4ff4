// Replaces each integer by its entry in a table.
#include "bits.h"
#include "descriptors/call.h"

namespace hr {

HR_INLINE void lookup(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &table = call.in[1], &out = call.out[0];
  const int64_t entries = table.shape[table.rank - 1], tables = table.count / entries;
  const int64_t inner = tables > 1 ? count_of(in, static_cast<int>(call.whole(0)) + 1, in.rank) : 1;
  block.spread(out.count, [&](int64_t i) {
    int64_t entry = static_cast<int64_t>(min<uint64_t>(load_bits(in, i), entries - 1));
    if (int64_t outer = i; tables > 1) {
      peel(outer, inner);
      entry += peel(outer, tables) * entries;
    }
    store_bits(out, i, load_bits(table, entry));
  });
}
HR_ENTRY(lookup)

}  // namespace hr

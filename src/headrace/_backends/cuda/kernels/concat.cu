// Joins tensors along an axis.
#include "descriptors/call.h"
#include "values.h"

namespace hr {

HR_INLINE void concat(const Call& call, const Block& block) {
  const Tensor& out = call.out[0];
  const int64_t rows = count_of(out, 0, static_cast<int>(call.whole(0))), width = out.count / rows;
  with_size(size_of(out.dtype), [&](auto zero) {
    using T = decltype(zero);
    T* to = out.as<T>();
    for (int part = 0; part < call.in_count; ++part) {
      const Tensor& in = call.in[part];
      const int64_t own = in.count / rows;
      block.spread(in.count, [&](int64_t i) {
        int64_t row = i;
        const int64_t column = peel(row, own);
        to[row * width + column] = in.as<T>()[i];
      });
      to += own;
    }
  });
}
HR_ENTRY(concat)

}  // namespace hr

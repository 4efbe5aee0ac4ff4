// Joins tensors along an axis.
#include <algorithm>

#include "core/call.h"
#include "kernels/strided.h"

namespace headrace::primitives {
namespace {

// Of the output, which every input visits in turn while it is in the first-level cache.
constexpr int64_t kStripBytes = 16384;

// In: the parts, with or without the axis. Numbers: the axis.
Status concat(const Call& call) {
  require(call.out.size() == 1, "concat's operands");
  const Tensor& out = call.out[0];
  const int64_t axis = call.whole(0);
  require(axis >= 0 && axis < out.rank, "concat's axis");
  // Each tensor is a matrix of bytes, with a row for each index of the axes before `axis`.
  const int64_t width = out.shape[axis] * out.stride[axis];
  const int64_t rows = out.bytes() / width;
  const auto width_of = [&](const Tensor& in) { return in.count() / rows * size_of(in.dtype); };
  int64_t total = 0;
  for (const Tensor& in : call.in) total += width_of(in);
  require(total == width, "concat's shapes");

  const int64_t strip = std::max<int64_t>(kStripBytes / width, 1);
  for (int64_t first = 0; first < rows; first += strip) {
    const int64_t count = std::min(strip, rows - first);
    uint8_t* to = out.data + first * width;
    for (const Tensor& in : call.in) {
      const int64_t size = width_of(in);
      if (size == 0) continue;
      kernels::copy_grid({in.data + first * size, 0, size}, {to, 0, width}, {1, count}, size);
      to += size;
    }
  }
  return {};
}
HR_KERNEL(concat);

}  // namespace
}  // namespace headrace::primitives

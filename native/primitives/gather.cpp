// Picks the slices of one axis by their indices.
#include <algorithm>

#include "core/call.h"

namespace headrace::primitives {
namespace {

// In: the data, and a vector of int64 indices. Numbers: the axis.
Status gather(const Call& call) {
  require(call.in.size() == 2 && call.out.size() == 1, "gather's operands");
  const Tensor &in = call.in[0], &indices = call.in[1], &out = call.out[0];
  const int64_t axis = call.whole(0);
  require(axis >= 0 && axis < in.rank && indices.dtype == DType::i64, "gather's axis");
  int64_t outer = 1;
  for (int before = 0; before < axis; ++before) outer *= in.shape[before];
  const int64_t slice = in.stride[axis], extent = in.shape[axis];
  const std::span picked(indices.as<const int64_t>(), indices.count());
  require(outer * std::ssize(picked) * slice == out.bytes(), "gather's shape");
  for (const int64_t index : picked) require(index >= 0 && index < extent, "gather's indices");

  uint8_t* to = out.data;
  for (int64_t block = 0; block < outer; ++block) {
    for (const int64_t index : picked) {
      to = std::copy_n(in.data + (block * extent + index) * slice, slice, to);
    }
  }
  return {};
}
HR_KERNEL(gather);

}  // namespace
}  // namespace headrace::primitives

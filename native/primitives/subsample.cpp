// Keeps every n-th element of each axis.
#include "core/call.h"
#include "kernels/kernels.h"

namespace headrace::primitives {
namespace {

// Numbers: the step of each axis.
Status subsample(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1, "subsample's operands");
  Tensor in = call.in[0];
  const Tensor& out = call.out[0];
  require(in.rank == out.rank && in.dtype == out.dtype && in.count() > 0, "subsample's result");
  for (int axis = 0; axis < in.rank; ++axis) {
    const int64_t step = call.whole(axis);
    require(step > 0 && out.shape[axis] == (in.shape[axis] - 1) / step + 1, "subsample's steps");
    in.shape[axis] = out.shape[axis];
    if (out.shape[axis] > 1) in.stride[axis] *= step;
  }
  kernels::convert(in, out, {});
  return {};
}
HR_KERNEL(subsample);

}  // namespace
}  // namespace headrace::primitives

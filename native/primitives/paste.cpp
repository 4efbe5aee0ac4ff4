// Copies boxes of several tensors onto one, and fills the rest.
#include <algorithm>
#include <cmath>

#include "core/call.h"
#include "kernels/kernels.h"

namespace headrace::primitives {
namespace {

constexpr int64_t kFill = -1;
constexpr size_t kFirstSource = 2;

struct Span {
  int64_t source_start, start, extent;
};

// A row of the table that _tape/primitives/paste.py describes.
struct Box {
  const int64_t* row;

  int64_t source() const { return row[0]; }
  Span along(int axis) const { return {row[1 + 3 * axis], row[2 + 3 * axis], row[3 + 3 * axis]}; }
};

void cut(Tensor& tensor, int axis, int64_t start, int64_t extent) {
  require(start >= 0 && extent <= tensor.shape[axis] - start, "paste's boxes");
  tensor.narrow(axis, start, extent);
}

// In: the boxes, the fill values, and the sources. Numbers: the axis of the fill values.
Status paste(const Call& call) {
  require(call.in.size() >= kFirstSource && call.out.size() == 1, "paste's operands");
  const Tensor &table = call.in[0], &given = call.in[1], &out = call.out[0];
  const int64_t fill_axis = call.whole(0), width = 1 + 3 * int64_t{out.rank};
  require(table.dtype == DType::i64 && given.dtype == DType::f32 && fill_axis >= 0 &&
              fill_axis < out.rank && (given.count() == 1 || given.count() == out.shape[fill_axis]),
          "paste's fill");

  const std::span values(call.arena.allocate<double>(given.count()), given.count());
  const bool whole = out.dtype < DType::f16;
  std::transform(given.as<const float>(), given.as<const float>() + values.size(), values.begin(),
                 [whole](float value) { return whole ? std::trunc(value) : value; });

  const auto box_at = [&](int64_t index) { return Box{table.as<const int64_t>() + index * width}; };
  const auto all_axes = [&](auto holds) {
    for (int axis = 0; axis < out.rank; ++axis) {
      if (!holds(axis)) return false;
    }
    return true;
  };
  // Nothing shows from under a box that covers all.
  const int64_t count = table.count() / width;
  int64_t first = count - 1;
  while (first >= 0 &&
         !all_axes([&](int axis) { return box_at(first).along(axis).extent == out.shape[axis]; })) {
    --first;
  }
  if (first < 0) kernels::fill(out, static_cast<int>(fill_axis), values);

  for (int64_t index = std::max<int64_t>(first, 0); index < count; ++index) {
    const Box box = box_at(index);
    if (!all_axes([&](int axis) { return box.along(axis).extent > 0; })) continue;
    Tensor to = out;
    for (int axis = 0; axis < out.rank; ++axis) {
      cut(to, axis, box.along(axis).start, box.along(axis).extent);
    }
    if (box.source() == kFill) {
      const Span span = box.along(static_cast<int>(fill_axis));
      kernels::fill(to, static_cast<int>(fill_axis),
                    values.size() == 1 ? values : values.subspan(span.start, span.extent));
      continue;
    }
    require(static_cast<size_t>(box.source()) < call.in.size() - kFirstSource, "paste's sources");
    Tensor from = call.in[kFirstSource + box.source()];
    require(from.rank == out.rank, "paste's ranks");
    for (int axis = 0; axis < out.rank; ++axis) {
      if (from.shape[axis] == 1) {
        from.shape[axis] = to.shape[axis];
        from.stride[axis] = 0;
      } else {
        cut(from, axis, box.along(axis).source_start, to.shape[axis]);
      }
    }
    kernels::convert(from, to, {});
  }
  return {};
}
HR_KERNEL(paste);

}  // namespace
}  // namespace headrace::primitives

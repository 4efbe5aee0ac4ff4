// The step that is one fused pass: views, a resample, a convert and a pad.
#include "runtime/sample.h"

namespace headrace::runtime {

kernels::AxisMap MapColumns::operator[](size_t row) const {
  const int64_t kind = filter.whole(row);
  require(kind >= 0 && kind <= static_cast<int>(kernels::Filter::gaussian), "filter");
  return {.begin = begin[row],
          .end = end[row],
          .size = size.whole(row),
          .filter = static_cast<kernels::Filter>(kind),
          .antialias = antialias,
          .edge = edge,
          .source_size = source_size.whole(row),
          .source_first = source_first.whole(row),
          .first = first.whole(row)};
}

Status Sample::run(const KernelStep& step) {
  Value &in = value(step.in), &result = value(step.out);
  Tensor& whole = result.tensor;
  if (whole.count() == 0) return {};
  give_memory(result);
  const Tensor out = apply(step.out_view, whole);
  if (!step.fill.empty()) fill_around(step, whole);
  if (out.count() == 0) return {};

  const kernels::Store store = store_of(step, out);
  kernels::Resampling how;
  how.first_axis = step.first_axis;
  how.axes = static_cast<int>(step.maps.size());
  how.dtype = step.resampled;
  for (int i = 0; i < how.axes; ++i) how.map.at(i) = step.maps[i][row_];

  if (in.stream != nullptr && step.stream && !result.on_gpu && how.first_axis == 0 &&
      how.axes == 2 && is_all(step.in_view, in.tensor)) {
    blamed_ = in.decoder;
    return kernels::resample(*in.stream, out, how, store, arena_);
  }
  Tensor source;
  if (Status status = read(in, result, source); !status.ok()) return status;
  const Arena::Scope scope(arena_);
  source = apply(step.in_view, source);
  require(source.rank == out.rank && source.data != nullptr && source.count() > 0, "source");
  for (int axis = 0; axis < out.rank; ++axis) {
    const bool resampled = axis >= how.first_axis && axis < how.first_axis + how.axes;
    require(resampled || source.shape[axis] == out.shape[axis], "kernel shapes");
  }
  if (how.axes == 0) {
    convert(result, kWorking, source, out, store);
  } else if (result.on_gpu) {
    gpu().resample(at(kWorking), source, out, how, store, arena_);
  } else {
    kernels::resample(source, out, how, store, arena_);
  }
  return {};
}

Tensor Sample::apply(const std::vector<ViewAxis>& view, const Tensor& tensor) const {
  require(view.size() == static_cast<size_t>(tensor.rank), "view rank");
  Tensor result = tensor;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const ViewAxis& part = view[axis];
    const int64_t start = part.start.whole(row_);
    const int64_t extent = part.extent.whole(row_);
    require(
        extent == 0 || (start >= 0 && extent > 0 && start + extent <= tensor.shape.at(part.source)),
        "view window");
    result.stride[axis] = tensor.stride.at(part.source);
    result.narrow(axis, start, extent);
    if (part.flip[row_] != 0) result.flip(axis);
  }
  return result;
}

bool Sample::is_all(const std::vector<ViewAxis>& view, const Tensor& tensor) const {
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const ViewAxis& part = view.at(axis);
    if (part.source != axis || part.flip[row_] != 0 ||
        part.extent.whole(row_) != tensor.shape[axis]) {
      return false;
    }
  }
  return true;
}

kernels::Store Sample::store_of(const KernelStep& step, const Tensor& out) {
  const size_t count = step.mean.size();
  require(count <= 1 || static_cast<int64_t>(count) == out.shape.at(step.store_axis), "means");
  auto* numbers = arena_.allocate<float>(2 * count);
  for (size_t i = 0; i < count; ++i) {
    numbers[i] = static_cast<float>(step.mean[i][row_]);
    numbers[count + i] = static_cast<float>(step.scale.at(i)[row_]);
  }
  return {step.store_axis, {numbers, count}, {numbers + count, count}, step.shift, step.cold};
}

// Peels the slabs before and after the view off each axis in turn.
void Sample::fill_around(const KernelStep& step, Tensor rest) {
  auto* own = arena_.allocate<double>(step.fill.size());
  for (size_t i = 0; i < step.fill.size(); ++i) own[i] = step.fill[i][row_];
  std::span<const double> values(own, step.fill.size());
  const bool varies = values.size() > 1;
  require(!varies || static_cast<int64_t>(values.size()) >= rest.shape.at(step.fill_axis),
          "fill values");
  if (varies) values = values.first(rest.shape[step.fill_axis]);
  for (const ViewAxis& part : step.out_view) {
    const int axis = part.source;
    const int64_t extent = part.extent.whole(row_);
    const int64_t start = extent > 0 ? part.start.whole(row_) : 0;
    const auto along = [&](int64_t from, int64_t count) {
      return varies && axis == step.fill_axis ? values.subspan(from, count) : values;
    };
    for (const auto& [from, to] :
         {std::pair{int64_t{0}, start}, std::pair{start + extent, rest.shape[axis]}}) {
      Tensor slab = rest;
      slab.narrow(axis, from, to - from);
      if (slab.count() == 0) continue;
      if (value(step.out).on_gpu) {
        gpu().fill(at(kPreparing), slab, step.fill_axis, along(from, to - from));
      } else {
        kernels::fill(slab, step.fill_axis, along(from, to - from));
      }
    }
    values = along(start, extent);
    rest.narrow(axis, start, extent);
  }
}

}  // namespace headrace::runtime

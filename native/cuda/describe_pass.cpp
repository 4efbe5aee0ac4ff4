// A fused pass on the GPU. The choices and the taps are those of the CPU, so the bits are too.
#include <algorithm>
#include <bit>

#include "cuda/describe.h"
#include "descriptors/pass.h"
#include "kernels/resample.h"

namespace headrace::cuda {
namespace {

using namespace kernels;

constexpr int64_t kPerThread = 4;  // elements, so that a block is worth its start

hr::DType on_device(DType type) { return static_cast<hr::DType>(type); }

// Over the shape of `out`, in the order of its memory, with as few axes as will do.
hr::Walk walk_of(const Tensor& in, const Tensor& out, int marked) {
  std::array<int, kMaxRank> order{};
  int rank = 0;
  for (int axis = 0; axis < out.rank; ++axis) {
    if (out.shape[axis] == 1) continue;
    int place = rank++;
    for (; place > 0 && std::abs(out.stride[order[place - 1]]) < std::abs(out.stride[axis]);
         --place) {
      order[place] = order[place - 1];
    }
    order[place] = axis;
  }
  hr::Walk walk{out.count(), 0, -1, {}};
  for (const int axis : std::span(order.data(), rank)) {
    const hr::Walk::Axis next{out.shape[axis], in.stride[axis], out.stride[axis]};
    hr::Walk::Axis& last = walk.axis[std::max(walk.rank - 1, 0)];
    if (walk.rank > 0 && axis != marked && walk.marked != walk.rank - 1 &&
        last.in == next.in * next.extent && last.out == next.out * next.extent) {
      last = {last.extent * next.extent, next.in, next.out};
      continue;
    }
    if (axis == marked) walk.marked = walk.rank;
    walk.axis[walk.rank++] = next;
  }
  return walk;
}

void describe_copy(Staging& staging, At at, const Tensor& in, const Tensor& out) {
  const auto size = static_cast<int32_t>(size_of(in.dtype));
  hr::Copy copy{in.data, out.data, size, walk_of(in, out, -1)};
  hr::Walk& walk = copy.walk;
  hr::Walk::Axis& last = walk.axis[std::max(walk.rank - 1, 0)];
  if (last.in == size && last.out == size) {  // move runs in the widest pieces that are aligned
    uint64_t bits = 16 | last.extent * size | reinterpret_cast<uintptr_t>(in.data) |
                    reinterpret_cast<uintptr_t>(out.data);
    for (int axis = 0; axis + 1 < walk.rank; ++axis)
      bits |= walk.axis[axis].in | walk.axis[axis].out;
    copy.size = 1 << std::countr_zero(bits);
    walk.count = walk.count * size / copy.size;
    last = {last.extent * size / copy.size, copy.size, copy.size};
  }
  staging.add(at, Builtin::copy, copy, (walk.count - 1) / kPerThread + 1);
}

// With `count` means and scales, where it has any.
hr::Store store_of(Staging& staging, const Store& store, DType dtype, size_t count) {
  if (store.mean.empty()) return {nullptr, nullptr, 0, on_device(dtype)};
  const Staged<float> numbers = staging.outgoing<float>(2 * count);
  for (size_t i = 0; i < count; ++i) {
    numbers.host[i] = store.mean[store.mean.size() > 1 ? i : 0];
    numbers.host[count + i] = store.scale[store.mean.size() > 1 ? i : 0];
  }
  return {numbers.device, numbers.device + count, store.shift, on_device(dtype)};
}

Tensor scratch_like(Staging& staging, Tensor like, DType dtype) {
  like.dtype = dtype;
  like.pack();
  like.data = staging.scratch(like.count() * size_of(dtype));
  return like;
}

// Cuts `in` down to what axis `index` of the resampling reads.
AxisPart part_of(Tensor& in, const Tensor& out, const Resampling& how, int index) {
  const int axis = how.first_axis + index;
  AxisPart part{how.map[index], out.shape[axis], in.shape[axis], index == how.axes - 1};
  const int64_t skipped = part.trim();
  in.narrow(axis, skipped, part.source_extent);
  return part;
}

hr::FixedTaps send_taps(Staging& staging, const Taps<int32_t>& taps) {
  const size_t pairs = (taps.length + 1) / 2 * taps.count;
  const Staged<int32_t> words = staging.outgoing<int32_t>(taps.count + pairs);
  std::copy_n(taps.start, taps.count, words.host);
  std::copy_n(taps.weight, pairs, words.host + taps.count);
  return {words.device, words.device + taps.count, static_cast<int32_t>(taps.count),
          static_cast<int32_t>(taps.length)};
}

// The widest tiles whose vertical pass fits in shared memory, four rows at least if they can.
void choose_tiles(const Taps<int32_t>& x, hr::ResampleBytes& image) {
  constexpr int kMostRows = 16, kMostColumns = 512;
  const int words = hr::ResampleBytes::kLineWords / image.channels;
  for (int columns = std::min(image.x.count, kMostColumns);; columns = (columns + 1) / 2) {
    int64_t span = 0;
    for (int left = 0; left < image.x.count; left += columns) {
      const int last = std::min(left + columns, image.x.count) - 1;
      span = std::max(span, std::abs(x.start[last] - x.start[left]) + 2 + x.length);
    }
    if (4 * span > words && columns > 1) continue;
    image.tile_columns = columns;
    image.span = static_cast<int32_t>(span);
    image.tile_rows = std::min(words / image.span, kMostRows);
    return;
  }
}

void resample_fixed(Staging& staging, At at, Tensor in, const Tensor& out, const Resampling& how,
                    const Store& store, Arena& arena) {
  const int y_axis = how.first_axis, channel_axis = find_channel_axis(in, y_axis);
  const Taps<int32_t> y = compute_fixed_taps(part_of(in, out, how, 0), arena);
  const Taps<int32_t> x = compute_fixed_taps(part_of(in, out, how, 1), arena);
  const auto strides = [&](const Tensor& tensor) {
    return hr::ResampleBytes::Strides{tensor.stride[y_axis], tensor.stride[y_axis + 1],
                                      channel_axis < 0 ? 0 : tensor.stride[channel_axis]};
  };
  Tensor frames = out;
  for (const int axis : {y_axis, y_axis + 1, channel_axis}) {
    if (axis >= 0) frames.shape[axis] = 1;
  }
  const int clipped = clipped_pass(how.map[0], how.map[1]);

  hr::ResampleBytes image{};
  image.in = in.data;
  image.out = out.data;
  image.in_stride = strides(in);
  image.out_stride = strides(out);
  image.height = static_cast<int32_t>(in.shape[y_axis]);
  image.width = static_cast<int32_t>(in.shape[y_axis + 1]);
  image.channels = channel_axis < 0 ? 1 : static_cast<int32_t>(in.shape[channel_axis]);
  image.y = send_taps(staging, y);
  image.x = send_taps(staging, x);
  image.clips = clipped == 0;
  image.store = store_of(staging, store, out.dtype, image.channels);
  image.frames = walk_of(in, frames, -1);
  if (clipped == 1)
    return staging.add(at, Builtin::resample_bytes_across_first, image, out.count());
  choose_tiles(x, image);
  const int64_t tiles = ((x.count - 1) / image.tile_columns + 1) *
                        ((y.count - 1) / image.tile_rows + 1) * image.frames.count;
  staging.add(at, Builtin::resample_bytes, image, tiles * hr::kThreads);
}

// Taps without weight are left out, which keeps a NaN from spreading.
void send_reaches(Staging& staging, const Taps<double>& taps, hr::ResampleAxis& axis,
                  bool nearest) {
  const auto reaches = staging.outgoing<hr::ResampleAxis::Reach>(taps.count);
  const auto weights = staging.outgoing<double>(nearest ? 0 : taps.count * taps.length);
  for (int64_t i = 0; i < taps.count; ++i) {
    int32_t begin = 0, end = static_cast<int32_t>(taps.length);
    if (!nearest) {
      double* const own = weights.host + i * taps.length;
      for (int64_t k = 0; k < taps.length; ++k) {
        const double weight = taps.weight[k * taps.count + i];
        own[k] = axis.single ? static_cast<float>(weight) : weight;
      }
      while (begin + 1 < end && own[begin] == 0) ++begin;
      while (begin + 1 < end && own[end - 1] == 0) --end;
    }
    reaches.host[i] = {taps.start[i] + begin, begin, end - begin};
  }
  axis.reaches = reaches.device;
  axis.weights = nearest ? nullptr : weights.device;
  axis.taps = taps.length;
}

// One launch for each axis, outermost first. `out` has the type of the resampling.
void resample_axes(Staging& staging, At& at, Tensor in, const Tensor& out, const Resampling& how,
                   bool clips, Arena& arena) {
  std::array<AxisPart, 3> parts;
  for (int i = 0; i < how.axes; ++i) parts.at(i) = part_of(in, out, how, i);
  const bool nearest = is_all_nearest(how), single = sums_in_float(in.dtype, how);
  const DType work = nearest ? in.dtype : single ? DType::f32 : DType::f64;
  for (int i = 0; i < how.axes; ++i, ++at.turn) {
    const int along = how.first_axis + i;
    const bool last = i == how.axes - 1;
    Tensor to = in;
    to.shape[along] = out.shape[along];
    to = last && (!nearest || work == out.dtype) ? out : scratch_like(staging, to, work);
    hr::ResampleAxis axis{};
    axis.in = in.data;
    axis.out = to.data;
    axis.extent = in.shape[along];
    axis.stride = std::exchange(in.stride[along], 0);
    axis.from = on_device(in.dtype);
    axis.to = on_device(to.dtype);
    axis.single = single;
    axis.clips = clips && last;
    axis.walk = walk_of(in, to, along);
    send_reaches(staging, compute_taps<double>(parts.at(i), arena), axis, nearest);
    staging.add(at, Builtin::resample_axis, axis, (to.count() + 1) / 2);
    in = to;
  }
  if (in.data == out.data) return;
  describe_convert(staging, at, in, out, {});
  ++at.turn;
}

void resample_floats(Staging& staging, At& at, const Tensor& in, const Tensor& out,
                     const Resampling& how, Arena& arena) {
  const auto [first, clips] = order_of_axes(in.dtype, how);
  if (first < 0) return resample_axes(staging, at, in, out, how, false, arena);
  const int axis = how.first_axis + first;
  Tensor between = in;
  between.shape[axis] = out.shape[axis];
  between = scratch_like(staging, between, DType::f32);
  resample_axes(staging, at, in, between, {axis, 1, {how.map[first]}, DType::f32}, clips, arena);
  resample_axes(staging, at, between, out,
                {how.first_axis + 1 - first, 1, {how.map[1 - first]}, how.dtype}, false, arena);
}

}  // namespace

void describe_convert(Staging& staging, At at, const Tensor& in, const Tensor& out,
                      const Store& store) {
  if (out.count() == 0) return;
  if (in.dtype == out.dtype && store.mean.empty()) return describe_copy(staging, at, in, out);
  const hr::Convert convert{in.data, out.data, on_device(in.dtype),
                            store_of(staging, store, out.dtype, store.mean.size()),
                            walk_of(in, out, store.mean.size() > 1 ? store.axis : -1)};
  staging.add(at, Builtin::convert, convert, (out.count() - 1) / kPerThread + 1);
}

void describe_resample(Staging& staging, At at, const Tensor& in, const Tensor& out,
                       const Resampling& how, const Store& store, Arena& arena) {
  const bool fixed = takes_fixed_point(in.dtype, how);
  if (fixed && (store.mean.size() <= 1 || store.axis == find_channel_axis(in, how.first_axis))) {
    return resample_fixed(staging, at, in, out, how, store, arena);
  }
  const bool direct = store.mean.empty() && out.dtype == how.dtype;
  const Tensor rounded = direct ? out : scratch_like(staging, out, how.dtype);
  if (fixed) {
    resample_fixed(staging, at, in, rounded, how, {}, arena);
    ++at.turn;
  } else {
    resample_floats(staging, at, in, rounded, how, arena);
  }
  if (!direct) describe_convert(staging, at, rounded, out, store);
}

}  // namespace headrace::cuda

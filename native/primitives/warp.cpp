// Samples images or volumes at coordinates that come from a matrix, a formula or a map.
#include <algorithm>
#include <cmath>

#include "primitives/elements.h"
#include "primitives/warp_general.h"

namespace headrace::primitives::warping {
namespace {

using kernels::Filter;

// A warp cuts across rows, which the hardware's prefetcher cannot follow. Reading in order first is
// much faster for a source that is not in the cache, and next to free for one that is.
void warm(const uint8_t* data, int64_t bytes) {
  constexpr int64_t kLine = 64, kMost = 1'000'000;
  for (int64_t at = 0; at < std::min(bytes, kMost); at += kLine)
    __builtin_prefetch(data + at, 0, 2);
}

void fill_around(const Plane& in, Span kept, int count, uint8_t* out) {
  std::fill_n(out, kept.begin * in.pixel, *in.fill);
  std::fill_n(out + ptrdiff_t{kept.end} * in.pixel, (count - kept.end) * in.pixel, *in.fill);
}

// A run of uint8 pixels along a straight line. What holds for two of its points then holds between
// them, so a few tests find the parts that are all fill, and the part that meets no border.
void follow(const Plane& in, const Run& run, uint8_t* out) {
  constexpr int kStep = 8;
  const float *const xs = run.source[0], *const ys = run.source[1];
  const float width = static_cast<float>(in.width), height = static_cast<float>(in.height);
  const auto outside = [&](int a, int b) {
    return (xs[a] <= -0.5F && xs[b] <= -0.5F) || (xs[a] >= width + 0.5F && xs[b] >= width + 0.5F) ||
           (ys[a] <= -0.5F && ys[b] <= -0.5F) || (ys[a] >= height + 0.5F && ys[b] >= height + 0.5F);
  };
  const auto inside = [&](int i) {
    return xs[i] >= 0.5F && xs[i] < width - 0.5F && ys[i] >= 0.5F && ys[i] < height - 0.5F;
  };
  int first = 0, last = run.count;
  if (in.fill) {
    while (last - first >= kStep && outside(first, first + kStep - 1)) first += kStep;
    while (last - first >= kStep && outside(last - kStep, last - 1)) last -= kStep;
    fill_around(in, {first, last}, run.count, out);
  }
  int begin = first, end = last;
  while (begin < end && !inside(begin)) begin = std::min(begin + kStep, end);
  while (begin < end && !inside(end - 1)) end = std::max(end - kStep, begin);
  HR_DISPATCH(warp_linear)(in, xs + first, ys + first, last - first, {begin - first, end - first},
                           out + ptrdiff_t{first} * in.pixel);
}

// A run of uint8 pixels that lie side by side in the source too. They share their weights, so those
// that are clear of its left and right borders are blended as rows of bytes.
void slide(const Plane& in, const Run& run, uint8_t* out) {
  const float *const xs = run.source[0], *const ys = run.source[1];
  const auto general = [&](int begin, int end) {
    if (begin == end) return;
    HR_DISPATCH(warp_linear)(in, xs + begin, ys + begin, end - begin, {},
                             out + ptrdiff_t{begin} * in.pixel);
  };
  const float x = xs[0] - 0.5F, y = ys[0] - 0.5F;
  if (!(std::abs(x) < 0x1p20F && std::abs(y) < 0x1p20F)) return general(0, run.count);
  const int left = static_cast<int>(std::floor(x)), top = static_cast<int>(std::floor(y));
  const float across = x - static_cast<float>(left), down = y - static_cast<float>(top);

  const auto pixel_of = [&](int column) { return std::clamp(column - left, 0, run.count); };
  const int reach = across > 0;
  const int begin = pixel_of(0), end = pixel_of(in.width - reach);
  int first = 0, last = run.count;
  if (in.fill) {
    first = pixel_of(-reach);
    last = pixel_of(in.width);
    fill_around(in, {first, last}, run.count, out);
  }
  general(first, begin);
  general(end, last);
  if (begin == end) return;

  Blend blend;
  for (int corner = 0; corner < 4; ++corner) {
    const int row = top + corner / 2, kept = std::clamp(row, 0, in.height - 1);
    const float share = (corner % 2 ? across : 1 - across) * (corner / 2 ? down : 1 - down);
    const auto weight = static_cast<uint16_t>(std::lrint(share * Blend::kOne));
    if (in.fill && kept != row) {
      blend.base += *in.fill * weight >> 8;
    } else if (weight > 0) {
      const ptrdiff_t column = left + begin + corner % 2;
      blend.rows[blend.count] = in.data + (ptrdiff_t{kept} * in.width + column) * in.pixel;
      blend.weights[blend.count++] = weight;
    }
  }
  HR_DISPATCH(warp_blend)(blend, (end - begin) * in.pixel, out + ptrdiff_t{begin} * in.pixel);
}

void linear_bytes(const Plane& in, const Mapping& mapping, const Run& run, uint8_t* out) {
  if (mapping.keeps_rows()) return slide(in, run, out);
  if (mapping.is_affine()) return follow(in, run, out);
  HR_DISPATCH(warp_linear)(in, run.source[0], run.source[1], run.count, {}, out);
}

// Paints the pixels of a straight `run` that come from outside the image. They lie at its ends.
void paint_outside(const Source& source, const Run& run, const uint8_t* colour, int64_t pixel,
                   uint8_t* out) {
  const auto outside = [&](int i) {
    const float x = run.source[0][i], y = run.source[1][i];
    return !(x >= 0 && x < static_cast<float>(source.size[0]) && y >= 0 &&
             y < static_cast<float>(source.size[1]));
  };
  const auto paint = [&](int i) {
    for (int64_t byte = 0; byte < pixel; ++byte) out[i * pixel + byte] = colour[byte];
  };
  int first = 0;
  for (; first < run.count && outside(first); ++first) paint(first);
  for (int last = run.count - 1; last > first && outside(last); --last) paint(last);
}

// In: the data, then the mapping's matrices or maps, if it has any. Numbers: the first spatial
// axis, their number, the filter, what lies outside (0 the border, 1 the fill, 2 the backdrop), the
// fill value, whether to warp at all, the mapping, and the backdrop's value for each channel.
Status warp(const Call& call) {
  require(!call.in.empty() && call.out.size() == 1, "warp's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  const int64_t first = call.whole(0), dims = call.whole(1);
  const auto filter = static_cast<Filter>(call.whole(2));
  const bool smooth = filter != Filter::nearest;
  require(dims >= 2 && dims <= 3 && first >= 0 && first + dims <= in.rank && in.rank == out.rank,
          "warp's axes");
  require(filter <= (dims == 2 ? Filter::lanczos3 : Filter::linear), "warp's filter");
  require(smooth || in.dtype == out.dtype, "warp's types");
  if (call.number(5) == 0) {
    require(in.count() == out.count() && in.dtype == out.dtype, "an unwarped sample's shape");
    std::copy_n(in.data, in.bytes(), out.data);
    return {};
  }
  const double fill = call.number(4);
  if (in.count() == 0) {
    kernels::fill(out, 0, {&fill, 1});
    return {};
  }

  Source source;
  source.dims = static_cast<int>(dims);
  Extents size{1, 1, 1};
  int64_t planes = 1;
  for (int axis = 0; axis < in.rank; ++axis) {
    if (const int64_t spatial = first + dims - 1 - axis; spatial >= 0 && spatial < dims) {
      source.size[spatial] = in.shape[axis];
      size[spatial] = out.shape[axis];
    } else {
      require(in.shape[axis] == out.shape[axis], "warp's shape");
      (axis < first ? planes : source.channels) *= in.shape[axis];
    }
  }
  source.pixel = source.channels * size_of(in.dtype);
  const int64_t out_pixel = source.channels * size_of(out.dtype);
  if (call.number(3) == 1) {
    auto* pixel = call.arena.allocate<uint8_t>(out_pixel);
    kernels::fill(vector_of(pixel, out.dtype, source.channels), 0, {&fill, 1});
    source.fill = fill;
    source.fill_pixel = pixel;
  }

  const auto [width, height, depth] = source.size;
  const int64_t plane_bytes = width * height * depth * source.pixel;
  const bool bytes = in.dtype == DType::u8 && out.dtype == DType::u8 && source.channels <= 4;
  const bool fast = dims == 2 && plane_bytes < INT32_MAX && std::max(width, height) < 1 << 16 &&
                    (!smooth || (filter == Filter::linear && bytes && height >= 2 && width >= 6));
  const int64_t longest = std::min<int64_t>(size[0], kLongestRun);
  auto* scratch = call.arena.allocate<double>(smooth && !fast ? longest * source.channels : 0);

  Mapping mapping(call, 6, source.dims, size, planes);
  uint8_t* backdrop = nullptr;
  if (call.number(3) == 2) {
    require(dims == 2 && mapping.is_affine() && source.channels < std::ssize(call.numbers),
            "warp's backdrop");
    backdrop = call.arena.allocate<uint8_t>(out_pixel);
    kernels::fill(vector_of(backdrop, out.dtype, source.channels), 0,
                  call.numbers.last(source.channels));
  }
  Run run;
  uint8_t* to = out.data;
  for (int64_t plane = 0; plane < planes; ++plane) {
    if (!mapping.select(plane)) {
      return {
          Fault::invalid,
          "the matrix has no inverse, which inverse_map=False needs. Check that no scale is 0."};
    }
    source.data = in.data + plane * plane_bytes;
    const Plane image{source.data, static_cast<int32_t>(height), static_cast<int32_t>(width),
                      static_cast<int32_t>(source.pixel), source.fill_pixel};
    if (!mapping.keeps_rows() && size[0] * size[1] * size[2] * 4 >= width * height * depth) {
      warm(source.data, plane_bytes);
    }
    auto& [left, row, slice] = run.start;
    for (slice = 0; slice < size[2]; ++slice) {
      for (row = 0; row < size[1]; ++row) {
        for (left = 0; left < size[0]; left += longest, to += run.count * out_pixel) {
          run.count = static_cast<int>(std::min(longest, size[0] - left));
          mapping.locate(run);
          if (fast && smooth) {
            linear_bytes(image, mapping, run, to);
          } else if (fast) {
            HR_DISPATCH(warp_nearest)(image, run.source[0], run.source[1], run.count, to);
          } else if (smooth) {
            filtered(call, source, filter, run, scratch, to);
          } else {
            nearest(source, run, to);
          }
          if (backdrop) paint_outside(source, run, backdrop, out_pixel, to);
        }
      }
    }
  }
  return {};
}
HR_KERNEL(warp);

}  // namespace
}  // namespace headrace::primitives::warping

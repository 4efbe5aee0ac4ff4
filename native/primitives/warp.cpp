// Samples images or volumes at coordinates that come from a matrix, a formula or a map.
#include <algorithm>
#include <optional>

#include "kernels/filters.h"
#include "kernels/kernels.h"
#include "primitives/elements.h"
#include "primitives/warp_mapping.h"

namespace headrace::primitives::warping {
namespace {

using kernels::Filter;

// One image or volume of a sample.
struct Source {
  const uint8_t* data = nullptr;
  int dims = 2;
  Extents size{1, 1, 1};
  int64_t channels = 1;
  int64_t pixel = 1;  // in bytes
  std::optional<double> fill;
  const uint8_t* fill_pixel = nullptr;  // in the output's type

  // The number of the pixel at `place`, or -1 where the fill value stands.
  int64_t find(Extents place) const {
    int64_t index = 0;
    for (int axis = dims - 1; axis >= 0; --axis) {
      const int64_t inside = std::clamp<int64_t>(place[axis], 0, size[axis] - 1);
      if (fill && inside != place[axis]) return -1;
      index = index * size[axis] + inside;
    }
    return index;
  }
};

// A pixel's index along an axis, which is at most one step outside, and the fraction past it.
std::pair<int64_t, float> split(float position, int64_t extent) {
  if (!(position >= -1)) return {-1, 0};
  if (position >= static_cast<float>(extent)) return {extent, 0};
  const int64_t whole = position < 0 ? -1 : static_cast<int64_t>(position);
  return {whole, position - static_cast<float>(whole)};
}

void nearest(const Source& in, const Run& run, uint8_t* out) {
  for (int i = 0; i < run.count; ++i, out += in.pixel) {
    Extents place{};
    for (int axis = 0; axis < in.dims; ++axis) {
      place[axis] = split(run.source[axis][i], in.size[axis]).first;
    }
    const int64_t index = in.find(place);
    std::copy_n(index < 0 ? in.fill_pixel : in.data + index * in.pixel, in.pixel, out);
  }
}

// Blends the values at a cell's corners, whose numbers have a bit for each axis.
template <int kDims, class Work>
Work blend(const auto& value, const Work* fractions, int corner = 0) {
  if constexpr (kDims == 0) {
    return value(corner);
  } else {
    const Work far = fractions[kDims - 1];
    return blend<kDims - 1>(value, fractions, corner) * (1 - far) +
           blend<kDims - 1>(value, fractions, corner | 1 << (kDims - 1)) * far;
  }
}

template <class T, class Work, int kDims>
void linear(const Source& in, const Run& run, Work* out) {
  constexpr int kCorners = 1 << kDims;
  const T* const data = reinterpret_cast<const T*>(in.data);
  const int64_t channels = in.channels;
  const Extents size = in.size, step{channels, channels * size[0], channels * size[0] * size[1]};
  const Work fill = static_cast<Work>(in.fill.value_or(0));
  for (int i = 0; i < run.count; ++i, out += channels) {
    Work fractions[kDims];
    int64_t ends[kDims][2];
    bool lacks[kDims][2], inside = true;
    for (int axis = 0; axis < kDims; ++axis) {
      const auto [first, fraction] = split(run.source[axis][i] - 0.5F, size[axis]);
      fractions[axis] = fraction;
      // A neighbour with no weight is not read, since it may be NaN.
      for (int end = 0; end < 2; ++end) {
        const int64_t place = first + (end && fraction > 0);
        const int64_t kept = std::clamp<int64_t>(place, 0, size[axis] - 1);
        ends[axis][end] = kept * step[axis];
        lacks[axis][end] = kept != place;
        inside &= kept == place;
      }
    }
    int64_t offsets[kCorners]{};
    for (int corner = 0; corner < kCorners; ++corner) {
      for (int axis = 0; axis < kDims; ++axis) offsets[corner] += ends[axis][corner >> axis & 1];
    }
    if (inside || !in.fill) {
      for (int64_t c = 0; c < channels; ++c) {
        out[c] = blend<kDims>(
            [&](int corner) { return static_cast<Work>(data[offsets[corner] + c]); }, fractions);
      }
      continue;
    }
    for (int64_t c = 0; c < channels; ++c) {
      const auto value = [&](int corner) {
        for (int axis = 0; axis < kDims; ++axis) {
          if (lacks[axis][corner >> axis & 1]) return fill;
        }
        return static_cast<Work>(data[offsets[corner] + c]);
      };
      out[c] = blend<kDims>(value, fractions);
    }
  }
}

// The pixels along an axis that a curved filter reads, and their weights, which add up to 1.
struct Window {
  int64_t first;
  int count;
  double weights[6];

  Window(Filter filter, float position, int64_t extent) : count(filter == Filter::cubic ? 4 : 6) {
    const int radius = count / 2;
    const auto [shifted, fraction] =
        split(position - 0.5F + static_cast<float>(radius), extent + count);
    first = shifted - count + 1;
    double total = 0;
    for (int tap = 0; tap < count; ++tap) {
      const double away = tap + 1 - radius - static_cast<double>(fraction);
      total += weights[tap] = filter == Filter::cubic ? kernels::filters::cubic(away)
                                                      : kernels::filters::lanczos3(away);
    }
    for (int tap = 0; tap < count; ++tap) weights[tap] /= total;
  }
};

template <class T, class Work>
void curved(const Source& in, Filter filter, const Run& run, Work* out) {
  const T* const data = reinterpret_cast<const T*>(in.data);
  const Work fill = static_cast<Work>(in.fill.value_or(0));
  for (int i = 0; i < run.count; ++i, out += in.channels) {
    const Window across(filter, run.source[0][i], in.size[0]);
    const Window down(filter, run.source[1][i], in.size[1]);
    std::fill_n(out, in.channels, Work{0});
    for (int y = 0; y < down.count; ++y) {
      for (int x = 0; x < across.count; ++x) {
        const Work weight = static_cast<Work>(down.weights[y] * across.weights[x]);
        const int64_t index = in.find({across.first + x, down.first + y});
        for (int64_t c = 0; c < in.channels && weight != 0; ++c) {
          out[c] += weight * (index < 0 ? fill : static_cast<Work>(data[index * in.channels + c]));
        }
      }
    }
  }
}

// Takes any types, by way of `scratch`.
void filtered(const Call& call, const Source& in, Filter filter, const Run& run, double* scratch,
              uint8_t* out) {
  with_any_type(call.in[0].dtype, [&]<class T>(T) {
    using Work = std::conditional_t<sizeof(T) <= 2 || std::is_same_v<T, float>, float, double>;
    Work* const values = reinterpret_cast<Work*>(scratch);
    if (filter == Filter::linear) {
      (in.dims == 2 ? linear<T, Work, 2> : linear<T, Work, 3>)(in, run, values);
    } else {
      curved<T>(in, filter, run, values);
    }
    const int64_t count = run.count * in.channels;
    kernels::convert(vector_of(values, kTypeOf<Work>, count),
                     vector_of(out, call.out[0].dtype, count), {}, call.arena);
  });
}

// In: the data, then the mapping's matrices or maps, if it has any. Numbers: the first spatial
// axis, their number, the filter, whether to fill, the fill value, whether to warp at
// all, and the mapping.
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
    std::copy_n(in.data, in.count() * size_of(in.dtype), out.data);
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
  if (call.number(3) != 0) {
    auto* pixel = call.arena.allocate<uint8_t>(out_pixel);
    kernels::fill(vector_of(pixel, out.dtype, source.channels), 0, {&fill, 1});
    source.fill = fill;
    source.fill_pixel = pixel;
  }

  const auto [width, height, depth] = source.size;
  const int64_t plane_bytes = width * height * depth * source.pixel;
  const bool bytes = in.dtype == DType::u8 && out.dtype == DType::u8 && source.channels <= 4;
  const bool fast = dims == 2 && plane_bytes < INT32_MAX && std::max(width, height) < 1 << 22 &&
                    (!smooth || (filter == Filter::linear && bytes && height >= 2 && width >= 6));
  const auto loop = smooth ? HR_DISPATCH(warp_linear) : HR_DISPATCH(warp_nearest);
  const int64_t longest = std::min<int64_t>(size[0], kLongestRun);
  auto* scratch = call.arena.allocate<double>(smooth && !fast ? longest * source.channels : 0);

  Mapping mapping(call, 6, source.dims, size, planes);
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
    for (int64_t row = 0; row < size[1] * size[2]; ++row) {
      for (int64_t left = 0; left < size[0]; left += longest) {
        run.start = {left, row % size[1], row / size[1]};
        run.count = static_cast<int>(std::min(longest, size[0] - left));
        mapping.locate(run);
        if (fast) {
          loop(image, run.source[0], run.source[1], run.count, to);
        } else if (smooth) {
          filtered(call, source, filter, run, scratch, to);
        } else {
          nearest(source, run, to);
        }
        to += run.count * out_pixel;
      }
    }
  }
  return {};
}
HR_KERNEL(warp);

}  // namespace
}  // namespace headrace::primitives::warping

#include "primitives/warp_general.h"

#include <tuple>

#include "kernels/filters.h"
#include "primitives/elements.h"

namespace headrace::primitives::warping {
namespace {

using kernels::Filter;

// A pixel's index along an axis, which is at most one step outside, and the fraction past it.
std::pair<int64_t, float> split(float position, int64_t extent) {
  if (!(position >= -1)) return {-1, 0};
  if (position >= static_cast<float>(extent)) return {extent, 0};
  const int64_t whole = position < 0 ? -1 : static_cast<int64_t>(position);
  return {whole, position - static_cast<float>(whole)};
}

// Blends the values at a cell's corners, whose numbers have a bit for each axis.
template <int kDims, class Work>
[[gnu::always_inline]] inline Work blend(const auto& value, const Work* fractions, int corner = 0) {
  if constexpr (kDims == 0) {
    return value(corner);
  } else {
    const Work far = fractions[kDims - 1];
    return blend<kDims - 1>(value, fractions, corner) * (1 - far) +
           blend<kDims - 1>(value, fractions, corner | 1 << (kDims - 1)) * far;
  }
}

// One pixel, wherever it lies.
template <class T, class Work, int kDims>
void linear_anywhere(const Source& in, const Run& run, int i, Work* out) {
  Extents first{};
  Work fractions[kDims];
  for (int axis = 0; axis < kDims; ++axis) {
    std::tie(first[axis], fractions[axis]) = split(run.source[axis][i] - 0.5F, in.size[axis]);
  }
  int64_t indices[1 << kDims];
  for (int corner = 0; corner < 1 << kDims; ++corner) {
    Extents place = first;
    for (int axis = 0; axis < kDims; ++axis) {
      place[axis] += (corner >> axis & 1) && fractions[axis] > 0;
    }
    indices[corner] = in.find<kDims>(place);
  }
  const Work fill = static_cast<Work>(in.fill.value_or(0));
  for (int64_t c = 0; c < in.channels; ++c) {
    const auto value = [&](int corner) {
      if (indices[corner] < 0) return fill;
      return static_cast<Work>(
          reinterpret_cast<const T*>(in.data)[indices[corner] * in.channels + c]);
    };
    out[c] = blend<kDims>(value, fractions);
  }
}

// 0 channels stand for any number. A neighbour with no weight is not read, since it may be NaN.
template <class T, class Work, int kDims, int kChannels = 0>
void linear(const Source& in, const Run& run, Work* __restrict out) {
  const T* const data = reinterpret_cast<const T*>(in.data);
  const int64_t channels = kChannels ? kChannels : in.channels;
  const Extents step{channels, channels * in.size[0], channels * in.size[0] * in.size[1]};
  // The positions that need no border; float32 counts exactly up to 2^24.
  float ends[kDims], limits[kDims];
  for (int axis = 0; axis < kDims; ++axis) {
    ends[axis] = static_cast<float>(std::min<int64_t>(in.size[axis] - 1, 1 << 24));
    limits[axis] = in.size[axis] > 1 << 24 ? INFINITY : ends[axis] + 1;
  }
  const bool fills = in.fill.has_value();
  for (int i = 0; i < run.count; ++i, out += channels) {
    float positions[kDims];
    bool inside = true;
    for (int axis = 0; axis < kDims; ++axis) {
      positions[axis] = run.source[axis][i] - 0.5F;
      if (!fills && positions[axis] < 0) positions[axis] = 0;
      if (!fills && positions[axis] > limits[axis] - 1) positions[axis] = limits[axis] - 1;
      inside = inside && positions[axis] >= 0 && positions[axis] <= ends[axis];
    }
    if (!inside) {
      bool outside = false;
      for (int axis = 0; axis < kDims; ++axis) {
        outside |= positions[axis] <= -1 || positions[axis] >= limits[axis];
      }
      if (outside && fills) {
        std::fill_n(out, channels, static_cast<Work>(*in.fill));
      } else {
        linear_anywhere<T, Work, kDims>(in, run, i, out);
      }
      continue;
    }
    const T* near = data;
    Work fractions[kDims];
    int64_t onward[kDims];
    for (int axis = 0; axis < kDims; ++axis) {
      const auto first = static_cast<int32_t>(positions[axis]);
      fractions[axis] = positions[axis] - static_cast<float>(first);
      near += first * step[axis];
      onward[axis] = fractions[axis] > 0 ? step[axis] : 0;
    }
    for (int64_t c = 0; c < channels; ++c) {
      const auto value = [&](int corner) {
        int64_t offset = c;
        for (int axis = 0; axis < kDims; ++axis) offset += corner >> axis & 1 ? onward[axis] : 0;
        return static_cast<Work>(near[offset]);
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
        const int64_t index = in.find<2>({across.first + x, down.first + y});
        for (int64_t c = 0; c < in.channels && weight != 0; ++c) {
          out[c] += weight * (index < 0 ? fill : static_cast<Work>(data[index * in.channels + c]));
        }
      }
    }
  }
}

}  // namespace

void nearest(const Source& in, const Run& run, uint8_t* out) {
  for (int i = 0; i < run.count; ++i, out += in.pixel) {
    Extents place{};
    for (int axis = 0; axis < in.dims; ++axis) {
      place[axis] = split(run.source[axis][i], in.size[axis]).first;
    }
    const int64_t index = in.find<3>(place);
    std::copy_n(index < 0 ? in.fill_pixel : in.data + index * in.pixel, in.pixel, out);
  }
}

void filtered(const Call& call, const Source& in, Filter filter, const Run& run, double* scratch,
              uint8_t* out) {
  const DType wanted = call.out[0].dtype;
  with_any_type(call.in[0].dtype, [&]<class T>(T) {
    using Work = std::conditional_t<sizeof(T) <= 2 || std::is_same_v<T, float>, float, double>;
    const bool direct = wanted == kTypeOf<Work>;
    Work* const values = direct ? reinterpret_cast<Work*>(out) : reinterpret_cast<Work*>(scratch);
    auto* loop = in.dims == 2 ? linear<T, Work, 2> : linear<T, Work, 3>;
    if constexpr (std::is_same_v<T, float> || std::is_same_v<T, uint8_t>) {
      if (in.channels == 1) loop = in.dims == 2 ? linear<T, Work, 2, 1> : linear<T, Work, 3, 1>;
      if (in.channels == 3 && in.dims == 2) loop = linear<T, Work, 2, 3>;
    }
    filter == Filter::linear ? loop(in, run, values) : curved<T>(in, filter, run, values);
    if (direct) return;
    const int64_t count = run.count * in.channels;
    kernels::convert(vector_of(values, kTypeOf<Work>, count), vector_of(out, wanted, count), {});
  });
}

}  // namespace headrace::primitives::warping

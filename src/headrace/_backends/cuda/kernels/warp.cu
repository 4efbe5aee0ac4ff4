// Samples images or volumes, a thread for each pixel.
#include "bits.h"
#include "shared/curves.h"
#include "warp_bytes.h"

namespace hr {

// A pixel's index along an axis, which is at most one step outside, and the fraction past it.
struct Split {
  int64_t whole;
  float fraction = 0;

  HR_INLINE Split(float position, int64_t extent) : whole(extent) {
    if (!(position >= -1)) {
      whole = -1;
    } else if (position < static_cast<float>(extent)) {
      whole = position < 0 ? -1 : static_cast<int64_t>(position);
      fraction = position - static_cast<float>(whole);
    }
  }
};

// One plane of the input.
struct Source {
  const Tensor& data;
  const Volumes& shape;
  int64_t plane;
  bool fills;
  double fill;

  HR_INLINE int64_t extent(int axis) const { return shape.extent[2 - axis]; }

  // The pixel's first element, or -1 where the fill value stands.
  HR_INLINE int64_t find(int64_t x, int64_t y, int64_t z) const {
    const auto inside = [&](int64_t at, int axis) {
      return clamp<int64_t>(at, 0, extent(axis) - 1);
    };
    const int64_t column = inside(x, 0), row = inside(y, 1), slice = inside(z, 2);
    if (fills && (column != x || row != y || slice != z)) return -1;
    return (((plane * extent(2) + slice) * extent(1) + row) * extent(0) + column) * shape.channels;
  }

  template <class Work>
  HR_INLINE Work value(int64_t found, int64_t channel) const {
    return found < 0 ? static_cast<Work>(fill) : load<Work>(data, found + channel);
  }
};

// A neighbour with no weight is not read, since it may be NaN.
template <class Work, int kDims>
HR_INLINE void linear(const Source& in, Point point, const Tensor& out, int64_t to) {
  int64_t first[3] = {}, found[1 << kDims];
  Work fractions[3] = {};
  bool outside = false;
  HR_UNROLL
  for (int axis = 0; axis < kDims; ++axis) {
    const auto extent = static_cast<float>(in.extent(axis));
    const float position = point.axis[axis] - 0.5F;
    const Split split(in.fills ? position : clamp(position, 0.0F, extent - 1), in.extent(axis));
    first[axis] = split.whole;
    fractions[axis] = split.fraction;
    outside |= in.fills && (position <= -1 || position >= extent);
  }
  HR_UNROLL
  for (int corner = 0; corner < 1 << kDims; ++corner) {
    const auto at = [&](int axis) {
      return first[axis] + (corner >> axis & 1 && fractions[axis] > 0);
    };
    found[corner] = in.find(at(0), at(1), at(2));
  }
  for (int64_t c = 0; c < in.shape.channels; ++c) {
    Work values[1 << kDims];
    HR_UNROLL
    for (int i = 0; i < 1 << kDims; ++i) values[i] = in.value<Work>(found[i], c);
    HR_UNROLL
    for (int axis = 0; axis < kDims; ++axis) {
      HR_UNROLL
      for (int i = 0; i < 1 << (kDims - 1 - axis); ++i) {
        values[i] = values[2 * i] * (1 - fractions[axis]) + values[2 * i + 1] * fractions[axis];
      }
    }
    store(out, to + c, outside ? static_cast<Work>(in.fill) : values[0]);
  }
}

// The pixels along an axis that a curved filter reads, and their weights, which add up to 1.
struct Window {
  int64_t first;
  double weights[6];

  HR_INLINE Window(int taps, float position, int64_t extent) {
    const Split split(position - 0.5F + static_cast<float>(taps / 2), extent + taps);
    first = split.whole - taps + 1;
    double total = 0;
    for (int tap = 0; tap < taps; ++tap) {
      const double away = tap + 1 - taps / 2 - static_cast<double>(split.fraction);
      total += weights[tap] = taps == 4 ? cubic(away) : lanczos3(away);
    }
    for (int tap = 0; tap < taps; ++tap) weights[tap] /= total;
  }
};

template <class Work>
HR_INLINE void curved(const Source& in, int taps, Point point, const Tensor& out, int64_t to) {
  const Window across(taps, point.axis[0], in.extent(0)), down(taps, point.axis[1], in.extent(1));
  for (int64_t c = 0; c < in.shape.channels; ++c) {
    Work sum = 0;
    for (int y = 0; y < taps; ++y) {
      for (int x = 0; x < taps; ++x) {
        const auto weight = static_cast<Work>(down.weights[y] * across.weights[x]);
        if (weight == 0) continue;
        sum += weight * in.value<Work>(in.find(across.first + x, down.first + y, 0), c);
      }
    }
    store(out, to + c, sum);
  }
}

// Calls `sample(source, point, pixel)` for each pixel that is read from the input.
template <class Sample>
HR_INLINE void warp(const Call& call, const Block& block, Sample sample) {
  const Tensor &in = call.in[0], &out = call.out[0];
  const double fill = call.numbers[kFill];
  if (const bool copies = call.numbers[kMask] == 0; copies || in.count == 0) {
    return block.spread(out.count, [&](int64_t i) {
      store_bits(out, i, copies ? load_bits(in, i) : to_bits(out.dtype, fill));
    });
  }
  const auto first = static_cast<int>(call.whole(kFirstAxis)), axes = int(call.whole(kAxes));
  const Volumes from(in, first, axes), to(out, first, axes);
  const int64_t outside = call.whole(kOutside), channels = to.channels;
  block.spread(to.count * to.pixels(), [&](int64_t pixel) {
    Source source{in, from, 0, outside == 1, fill};
    const Point point = source_of(call, to, pixel, source.plane);
    const auto within = [&](int i) {
      return point.axis[i] >= 0 && point.axis[i] < float(source.extent(i));
    };
    if (outside != 2 || (within(0) && within(1))) return sample(source, point, pixel);
    const double* const backdrop = call.numbers + call.number_count - channels;
    for (int64_t c = 0; c < channels; ++c) store(out, pixel * channels + c, backdrop[c]);
  });
}

HR_INLINE void warp_nearest(const Call& call, const Block& block) {
  const Tensor& out = call.out[0];
  warp(call, block, [&](const Source& in, Point point, int64_t pixel) {
    const int64_t to = pixel * in.shape.channels;
    const auto at = [&](int axis) { return Split(point.axis[axis], in.extent(axis)).whole; };
    const int64_t found = in.find(at(0), at(1), at(2));
    for (int64_t c = 0; c < in.shape.channels; ++c) {
      store_bits(out, to + c,
                 found < 0 ? to_bits(out.dtype, in.fill) : load_bits(in.data, found + c));
    }
  });
}
HR_ENTRY(warp_nearest)

// The usual case has a kernel of its own, which needs far fewer registers.
HR_INLINE void warp_linear(const Call& call, const Block& block) {
  constexpr int kRun = 256;  // kLongestRun
  const Tensor& out = call.out[0];
  const Volumes shape(out, static_cast<int>(call.whole(kFirstAxis)), 2);
  warp(call, block, [&](const Source& in, Point point, int64_t pixel) {
    const int64_t to = pixel * shape.channels;
    if (!blends_bytes(call, in.shape)) return linear<float, 2>(in, point, out, to);
    const BytePlane image{in.data.data + in.plane * in.shape.size(), int(in.extent(1)),
                          int(in.extent(0)), int(shape.channels),
                          in.fills ? saturate<uint8_t>(in.fill) : -1};
    if (keeps_rows(call, in.plane)) {
      int64_t rest = pixel;
      const auto skipped = static_cast<int>(peel(rest, shape.extent[2]) % kRun);
      if (slide_bytes(image, source_of(call, shape, pixel - skipped, rest), skipped, out.data + to))
        return;
    }
    blend_bytes(image, point, out.data + to);
  });
}
HR_ENTRY(warp_linear)

HR_INLINE void warp_general(const Call& call, const Block& block) {
  const int64_t filter = call.whole(kFilter);  // linear, cubic or Lanczos, from 1
  warp(call, block, [&](const Source& in, Point point, int64_t pixel) {
    const int64_t to = pixel * in.shape.channels;
    const auto work_in = [&](auto zero) {
      using Work = decltype(zero);
      if (filter > 1) return curved<Work>(in, filter == 2 ? 4 : 6, point, call.out[0], to);
      if (call.whole(kAxes) == 2) return linear<Work, 2>(in, point, call.out[0], to);
      linear<Work, 3>(in, point, call.out[0], to);
    };
    fits_float(in.data.dtype) ? work_in(float{}) : work_in(double{});
  });
}
HR_ENTRY(warp_general)

}  // namespace hr

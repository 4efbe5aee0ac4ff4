// Copies, casts and resampling. They give the bits of native/kernels.
#include "walk.h"

namespace hr {

struct alignas(16) Wide {
  uint64_t halves[2];
};

HR_INLINE void copy(const Copy& copy, const Block& block) {
  const auto move = [&](auto zero) {
    using T = decltype(zero);
    block.spread(copy.walk.count, [&](int64_t i) {
      const Place at = locate(copy.walk, i);
      *reinterpret_cast<T*>(copy.out + at.out) = *reinterpret_cast<const T*>(copy.in + at.in);
    });
  };
  copy.size == sizeof(Wide) ? move(Wide{}) : with_size(copy.size, move);
}
HR_ENTRY(copy)

HR_INLINE void convert(const Convert& convert, const Block& block) {
  const DType from = convert.from, to = convert.store.dtype;
  const Store how = convert.store;
  const auto work_in = [&](auto zero) {
    using Real = decltype(zero);
    block.spread(convert.walk.count, [&](int64_t i) {
      const Place at = locate(convert.walk, i);
      const Real x = load<Real>(from, convert.in + at.in);
      if constexpr (kIsFloat<Real>) {
        normalise(how, at.marked, x, convert.out + at.out);
      } else {
        store(to, convert.out + at.out, 0, x);
      }
    });
  };
  with_carrier(from, to, how.mean != nullptr, work_in);
}
HR_ENTRY(convert)

// The fixed-point formats are those of native/kernels/loops.h.

HR_INLINE int weight_of(const FixedTaps& taps, int output, int tap) {
  return reinterpret_cast<const int16_t*>(taps.pairs + tap / 2 * taps.count + output)[tap % 2];
}

HR_INLINE void store_level(const Store& how, int channel, int level, uint8_t* out) {
  const auto byte = static_cast<float>(clamp(level, 0, 255));
  how.dtype == DType::f64 ? normalise<double>(how, channel, byte, out)
                          : normalise(how, channel, byte, out);
}

// A block takes tiles of the output, and keeps a tile's vertical pass in shared memory.
HR_INLINE void resample_bytes(const ResampleBytes& image, const Block& block) {
  HR_SHARED int16_t lines[ResampleBytes::kLineWords];
  const FixedTaps x = image.x, y = image.y;
  const auto in = image.in_stride, out = image.out_stride;
  const Store how = image.store;
  const int span = image.span, channels = image.channels;
  const int last_row = image.height - 1, last_column = image.width - 1;
  const int across = (x.count + image.tile_columns - 1) / image.tile_columns;
  const int down = (y.count + image.tile_rows - 1) / image.tile_rows;

  for (int64_t tile = block.index; tile < image.frames.count * down * across; tile += block.count) {
    int64_t rest = tile;
    const int left = static_cast<int>(peel(rest, across)) * image.tile_columns;
    const int top = static_cast<int>(peel(rest, down)) * image.tile_rows;
    const int columns = min(image.tile_columns, x.count - left);
    const int rows = min(image.tile_rows, y.count - top);
    const Place frame = locate(image.frames, rest);
    // Starts are in order, give or take one.
    const int origin = min(x.start[left], x.start[left + columns - 1]) - 1;

    block.each([&](int thread) {
      for (int i = thread; i < rows * span; i += kThreads) {
        const int row = i / span, column = i % span;
        const uint8_t* const from =
            image.in + frame.in + clamp(origin + column, 0, last_column) * in.pixel;
        const int start = y.start[top + row];
        int sums[4] = {};
        for (int k = 0; k < y.length; ++k) {
          const int weight = weight_of(y, top + row, k);
          const uint8_t* const pixel = from + clamp(start + k, 0, last_row) * in.row;
          HR_UNROLL
          for (int c = 0; c < 4; ++c) {
            if (c < channels)
              sums[c] += multiply_round((pixel[c * in.channel] - 128) * 256, weight);
          }
        }
        HR_UNROLL
        for (int c = 0; c < 4; ++c) {
          const int sum = static_cast<int16_t>(sums[c]);
          if (c < channels) {
            lines[(row * channels + c) * span + column] =
                static_cast<int16_t>(image.clips ? clamp(sum, -128 * 128, 127 * 128) : sum);
          }
        }
      }
    });
    block.each([&](int thread) {
      for (int i = thread; i < rows * columns; i += kThreads) {
        const int row = i / columns, column = left + i % columns;
        const int16_t* const line = lines + row * channels * span + (x.start[column] - origin);
        int sums[4] = {};
        for (int k = 0; k < x.length; ++k) {
          const int weight = weight_of(x, column, k);
          HR_UNROLL
          for (int c = 0; c < 4; ++c) {
            if (c < channels) sums[c] += line[c * span + k] * weight;
          }
        }
        uint8_t* const to = image.out + frame.out + (top + row) * out.row + column * out.pixel;
        HR_UNROLL
        for (int c = 0; c < 4; ++c) {
          if (c < channels)
            store_level(how, c, (sums[c] + (257 << 20)) >> 21, to + c * out.channel);
        }
      }
    });
  }
}
HR_ENTRY(resample_bytes)

// The other order of the passes, which Pillow's cubic and Lanczos filters mostly take.
HR_INLINE void resample_bytes_across_first(const ResampleBytes& image, const Block& block) {
  const FixedTaps x = image.x, y = image.y;
  const auto in = image.in_stride, out = image.out_stride;
  block.spread(image.frames.count * image.channels * y.count * x.count, [&](int64_t i) {
    const int column = static_cast<int>(peel(i, x.count)), row = static_cast<int>(peel(i, y.count));
    const int c = static_cast<int>(peel(i, image.channels));
    const Place frame = locate(image.frames, i);
    const int top = y.start[row], left = x.start[column];
    int total = 64;
    for (int j = 0; j < y.length; ++j) {
      const uint8_t* const from =
          image.in + frame.in + clamp(top + j, 0, image.height - 1) * in.row + c * in.channel;
      int sum = 1 << 12;
      for (int k = 0; k < x.length; ++k) {
        const int value = from[clamp(left + k, 0, image.width - 1) * in.pixel];
        sum += (value - 128) * 128 * weight_of(x, column, k);
      }
      total += multiply_round(clamp(sum >> 13, -128 * 256, 127 * 256), weight_of(y, row, j));
    }
    store_level(image.store, c, (static_cast<int16_t>(total) >> 7) + 128,
                image.out + frame.out + row * out.row + column * out.pixel + c * out.channel);
  });
}
HR_ENTRY(resample_bytes_across_first)

HR_INLINE void resample_axis(const ResampleAxis& axis, const Block& block) {
  block.spread(axis.walk.count, [&](int64_t i) {
    const Place at = locate(axis.walk, i);
    const ResampleAxis::Reach reach = axis.reaches[at.marked];
    const auto tap = [&](int k) {
      return axis.in + at.in + clamp<int64_t>(reach.start + k, 0, axis.extent - 1) * axis.stride;
    };
    if (axis.weights == nullptr) {
      return with_size(size_of(axis.from), [&](auto zero) {
        using T = decltype(zero);
        *reinterpret_cast<T*>(axis.out + at.out) = *reinterpret_cast<const T*>(tap(0));
      });
    }
    const auto filter = [&](auto zero) {
      using Real = decltype(zero);
      const double* const weights = axis.weights + at.marked * axis.taps + reach.first;
      Real sum = load<Real>(axis.from, tap(0)) * static_cast<Real>(weights[0]);
      for (int k = 1; k < reach.length; ++k) {
        sum += load<Real>(axis.from, tap(k)) * static_cast<Real>(weights[k]);
      }
      store(axis.to, axis.out + at.out, 0, axis.clips ? clamp<Real>(sum, 0, 255) : sum);
    };
    axis.single ? filter(float{}) : filter(double{});
  });
}
HR_ENTRY(resample_axis)

}  // namespace hr

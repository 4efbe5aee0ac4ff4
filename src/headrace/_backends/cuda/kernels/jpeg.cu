// A JPEG's window, in three launches. The pixels are those of native/jpeg, bit for bit.
#include "jpeg_entropy.h"

namespace hr {

struct alignas(16) Coefficients {
  int16_t value[8];
};

HR_INLINE void jpeg_entropy(const Jpeg& jpeg, const Block& block) {
  HR_SHARED HuffmanTables tables;
  block.each([&](int thread) { tables.fill(jpeg, thread); });
  for (int first = block.index * kThreads; first < jpeg.segment_count;
       first += block.count * kThreads) {
    const Segment* const segments = jpeg.segments + first;
    const int count = min(kThreads, jpeg.segment_count - first);
    block.each([&](int thread) {
      const int64_t in_mcu = jpeg.blocks * 8;
      const int64_t end = (segments[count - 1].first + segments[count - 1].kept) * in_mcu;
      for (int64_t i = segments[0].first * in_mcu + thread; i < end; i += kThreads) {
        reinterpret_cast<Coefficients*>(jpeg.coefficients)[i] = {};
      }
    });
    block.each([&](int thread) {
      if (thread < count && !decode_segment(jpeg, segments[thread], tables)) block.fail(0);
    });
  }
}
HR_ENTRY(jpeg_entropy)

HR_INLINE int wrap16(int x) { return static_cast<int16_t>(x); }

// native/jpeg/idct.simd.cpp for one line of a block, with its wrapping and its constants.
template <int kShift, int kStep>
HR_INLINE void transform(int* line) {
  const auto f = [&](int i) { return line[i * kStep]; };
  const auto weigh = [](int a, int b, int first, int second) {
    return static_cast<uint32_t>(a * first) + static_cast<uint32_t>(b * second);
  };
  const uint32_t sum = weigh(wrap16(f(0) + f(4)), 1, 1 << 13, 1 << (kShift - 1));
  const uint32_t difference = weigh(wrap16(f(0) - f(4)), 1, 1 << 13, 1 << (kShift - 1));
  const uint32_t outer = weigh(f(2), f(6), 4433 + 6270, 4433);
  const uint32_t inner = weigh(f(2), f(6), 4433, 4433 - 15137);
  const uint32_t even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};
  const int high = wrap16(f(7) + f(3)), low = wrap16(f(1) + f(5));
  const uint32_t left = weigh(high, low, 9633 - 16069, 9633);
  const uint32_t right = weigh(high, low, 9633, 9633 - 3196);
  const uint32_t odd[4] = {weigh(f(7), f(1), -7373, 12299 - 7373) + right,
                           weigh(f(3), f(5), 25172 - 20995, -20995) + left,
                           weigh(f(3), f(5), -20995, 16819 - 20995) + right,
                           weigh(f(7), f(1), 2446 - 7373, -7373) + left};
  HR_UNROLL
  for (int i = 0; i < 4; ++i) {
    line[i * kStep] = clamp(static_cast<int>(even[i] + odd[i]) >> kShift, -32768, 32767);
    line[(7 - i) * kStep] = clamp(static_cast<int>(even[i] - odd[i]) >> kShift, -32768, 32767);
  }
}

// The place in zigzag order of a block's frequency.
constexpr int zigzag(int row, int column) {
  const bool mirrored = row + column > 7;
  if (mirrored) row = 7 - row, column = 7 - column;
  const int diagonal = row + column;
  const int place = diagonal * (diagonal + 1) / 2 + (diagonal % 2 == 1 ? row : column);
  return mirrored ? 63 - place : place;
}

HR_INLINE void inverse_dct(const int16_t* coefficients, const Plane& plane, uint8_t* out) {
  Coefficients in[8];
  HR_UNROLL
  for (int i = 0; i < 8; ++i) in[i] = reinterpret_cast<const Coefficients*>(coefficients)[i];
  int values[64], below = 0;
  HR_UNROLL
  for (int i = 0; i < 64; ++i) {
    const int place = zigzag(i / 8, i % 8), coefficient = in[place / 8].value[place % 8];
    values[i] = wrap16(coefficient * plane.quantiser[place]);
    if (i >= 8) below |= coefficient;
  }
  HR_UNROLL
  for (int column = 0; column < 8; ++column) {
    // Where a block has only its first row, that wraps instead of saturating.
    if (below == 0) values[column] = wrap16(values[column] * 4) >> 2;
    transform<11, 8>(values + column);
  }
  HR_UNROLL
  for (int row = 0; row < 8; ++row) {
    transform<18, 1>(values + 8 * row);
    uint64_t bytes = 0;
    HR_UNROLL
    for (int i = 0; i < 8; ++i)
      bytes |= uint64_t(clamp(values[8 * row + i] + 128, 0, 255)) << 8 * i;
    *reinterpret_cast<uint64_t*>(out + int64_t{row} * plane.pitch) = bytes;
  }
}

// A thread for each block, in the raster order of its plane.
HR_INLINE void jpeg_idct(const Jpeg& jpeg, const Block& block) {
  int64_t total = 0;
  for (int c = 0; c < jpeg.components; ++c) total += jpeg.planes[c].blocks;
  block.spread(total, [&](int64_t index) {
    const Plane* plane = jpeg.planes;
    int i = static_cast<int>(index);
    for (; i >= plane->blocks; ++plane) i -= plane->blocks;
    const int across = plane->across, down = plane->down;
    const int row = i / (jpeg.columns * across), column = i % (jpeg.columns * across);
    const int64_t mcu = row / down * jpeg.columns + column / across;
    const int within = plane->first_block + row % down * across + column % across;
    inverse_dct(jpeg.coefficients + (mcu * jpeg.blocks + within) * 64, *plane,
                plane->samples + int64_t{8 * row} * plane->pitch + 8 * column);
  });
}
HR_ENTRY(jpeg_idct)

// A component along one row of the image, at full size.
class Upsampled {
 public:
  HR_INLINE Upsampled(const Plane& plane, int y)
      : scale_(plane.scale_across),
        left_(plane.left),
        last_(plane.width - 1),
        lower_(y % 2),
        across_(plane.smooth_across),
        down_(plane.smooth_down) {
    const int near = plane.scale_down == 1 ? y : y / plane.scale_down;
    const int far = down_ ? clamp(lower_ ? near + 1 : near - 1, 0, plane.height - 1) : near;
    near_ = plane.samples + int64_t{near - plane.top} * plane.pitch;
    far_ = plane.samples + int64_t{far - plane.top} * plane.pitch;
  }

  HR_INLINE int at(int x) const {
    if (!across_) {
      const int own = scale_ == 1 ? x : x / scale_;
      return down_ ? (column(own) + 1 + lower_) >> 2 : near_[own - left_];
    }
    const int odd = x % 2, own = x / 2, other = clamp(odd ? own + 1 : own - 1, 0, last_);
    if (down_) return (3 * column(own) + column(other) + 8 - odd) >> 4;
    return (3 * near_[own - left_] + near_[other - left_] + 1 + odd) >> 2;
  }

 private:
  HR_INLINE int column(int x) const { return 3 * near_[x - left_] + far_[x - left_]; }

  const uint8_t *near_, *far_;
  int scale_, left_, last_, lower_;
  bool across_, down_;
};

// The formulas are those of native/jpeg/colour.simd.cpp.
HR_INLINE void convert_colour(Jpeg::Colour colour, bool ycc, int (&pixel)[3]) {
  int r = pixel[0], g = pixel[1], b = pixel[2];
  if (ycc) {
    const int y = r, cb = g - 128, cr = b - 128;
    r = clamp(y + cr + ((cr * 13173 + (1 << 14)) >> 15), 0, 255);
    g = clamp(y - cr + ((cr * 18734 - cb * 22554 + (1 << 15)) >> 16), 0, 255);
    b = clamp(y + cb + ((cb * 25297 + (1 << 14)) >> 15), 0, 255);
  }
  const bool bgr = colour == Jpeg::Colour::bgr;
  pixel[0] = bgr ? b : r;
  pixel[1] = g;
  pixel[2] = bgr ? r : b;
  if (colour == Jpeg::Colour::grey) {
    pixel[0] = (19595 * r + 38470 * g + 7471 * b + (1 << 15)) >> 16;
  } else if (colour == Jpeg::Colour::ycbcr) {
    const auto weigh = [&](float red, float green, float blue, float offset) {
      return static_cast<int>(red * float(r) + green * float(g) + blue * float(b) + offset + 0.5F);
    };
    pixel[0] = weigh(0.25678823529F, 0.50412941176F, 0.09790588235F, 16);
    pixel[1] = weigh(-0.14822289945F, -0.29099278682F, 0.43921568627F, 128);
    pixel[2] = weigh(0.43921568627F, -0.36778831435F, -0.07142737192F, 128);
  }
}

// A thread for each four pixels of a row.
HR_INLINE void jpeg_colour(const Jpeg& jpeg, const Block& block) {
  const int words = jpeg.pitch / 4, last = jpeg.left + jpeg.width - 1;
  const int channels = jpeg.colour == Jpeg::Colour::grey ? 1 : 3;
  const int64_t plane_words = int64_t{words} * jpeg.height;
  const bool one = jpeg.components == 1;
  block.spread(plane_words, [&](int64_t index) {
    const auto i = static_cast<uint32_t>(index);
    const int y = jpeg.top + i / words, left = jpeg.left + i % words * 4;
    const Upsampled first(jpeg.planes[0], y), second(jpeg.planes[one ? 0 : 1], y),
        third(jpeg.planes[one ? 0 : 2], y);
    uint32_t packed[3] = {};
    HR_UNROLL
    for (int k = 0; k < 4; ++k) {
      const int x = min(left + k, last);
      int pixel[3] = {first.at(x), second.at(x), third.at(x)};
      convert_colour(jpeg.colour, jpeg.ycc, pixel);
      HR_UNROLL
      for (int c = 0; c < 3; ++c) packed[c] |= static_cast<uint32_t>(pixel[c]) << 8 * k;
    }
    HR_UNROLL
    for (int c = 0; c < 3; ++c) {
      if (c < channels) reinterpret_cast<uint32_t*>(jpeg.pixels)[c * plane_words + i] = packed[c];
    }
  });
}
HR_ENTRY(jpeg_colour)

}  // namespace hr

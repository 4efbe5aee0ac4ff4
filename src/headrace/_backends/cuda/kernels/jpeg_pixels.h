// From a JPEG's frequencies to its pixels, with libjpeg's rounding.
#pragma once

#include "descriptors/jpeg.h"
#include "grid.h"

namespace hr {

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

}  // namespace hr

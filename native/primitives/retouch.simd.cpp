// Each rounding is where Pillow has it, since a step of hue moves a channel by up to six levels.
#include "primitives/retouch.h"

#include "kernels/vectors.h"

namespace headrace::HR_TARGET {
namespace {

using hr::blend_level, hr::luma;
using Doubles = double __attribute__((vector_size(2 * kVectorBytes)));

#define HR_AS(type, vector) __builtin_convertvector(vector, type)

constexpr int kChunk = 256;

HR_INLINE I32 larger(I32 a, I32 b) { return a > b ? a : b; }
HR_INLINE I32 smaller(I32 a, I32 b) { return a < b ? a : b; }

// `change` takes a vector of each channel by reference.
template <class Change>
HR_INLINE void by_planes(const uint8_t* __restrict from, uint8_t* __restrict to, int64_t pixels,
                         Change change) {
  alignas(64) int32_t reds[kChunk] = {}, greens[kChunk] = {}, blues[kChunk] = {};
  for (; pixels > 0; pixels -= kChunk, from += ptrdiff_t{3} * kChunk, to += ptrdiff_t{3} * kChunk) {
    const int64_t count = std::min<int64_t>(pixels, kChunk);
    for (int64_t i = 0; i < count; ++i) {
      reds[i] = from[3 * i];
      greens[i] = from[3 * i + 1];
      blues[i] = from[3 * i + 2];
    }
    for (int64_t i = 0; i < count; i += kFloats) {
      I32 red = load<I32>(reds + i), green = load<I32>(greens + i), blue = load<I32>(blues + i);
      change(red, green, blue);
      store(reds + i, red);
      store(greens + i, green);
      store(blues + i, blue);
    }
    for (int64_t i = 0; i < count; ++i) {
      to[3 * i] = static_cast<uint8_t>(reds[i]);
      to[3 * i + 1] = static_cast<uint8_t>(greens[i]);
      to[3 * i + 2] = static_cast<uint8_t>(blues[i]);
    }
  }
}

// The channels in a `sixth` of the circle of hues, where the middle one is `rising` or `falling`.
HR_INLINE void place(I32 sixth, I32 high, I32 low, I32 rising, I32 falling, I32& red, I32& green,
                     I32& blue) {
  red = sixth == 1 ? falling : sixth == 4 ? rising : (sixth == 0) | (sixth == 5) ? high : low;
  green = sixth == 0 ? rising : sixth == 3 ? falling : sixth < 3 ? high : low;
  blue = sixth == 2 ? rising : sixth == 5 ? falling : sixth > 2 ? high : low;
}

// From 0 to 254.
HR_INLINE I32 hue_byte(I32 red, I32 green, I32 blue, I32 high, F32 chroma) {
  const I32 is_red = red == high, is_green = green == high;
  const I32 next = is_red ? green : is_green ? blue : red;
  const I32 last = is_red ? blue : is_green ? red : green;
  const F32 start = is_red ? F32{} : is_green ? F32{} + 2 : F32{} + 4;
  const F32 ahead = HR_AS(F32, high - last) / chroma, behind = HR_AS(F32, high - next) / chroma;
  const F32 sixths =
      HR_AS(F32, HR_AS(Doubles, start) + HR_AS(Doubles, ahead) - HR_AS(Doubles, behind));
  const F32 whole = sixths < 0 ? F32{} : F32{} + 1;
  const F32 turns = HR_AS(F32, HR_AS(Doubles, sixths) / 6.0 + 1.0 - HR_AS(Doubles, whole));
  return HR_AS(I32, HR_AS(Doubles, turns) * 255.0);
}

// `high`, less its `share`.
HR_INLINE I32 dimmed(I32 high, const Doubles& share) {
  // By way of floats, since GCC 12 crashes on the direct conversion when it does not optimise.
  return HR_AS(I32, HR_AS(Doubles, HR_AS(F32, high)) * (1.0 - share) + 0.5);
}

}  // namespace

int64_t sum_luma(const uint8_t* from, int64_t pixels) {
  constexpr int64_t kRun = 1 << 20;  // whose sum fits in 32 bits
  int64_t total = 0;
  for (; pixels > 0; pixels -= kRun, from += 3 * kRun) {
    int sum = 0;
    for (int64_t i = 0, count = std::min(pixels, kRun); i < count; ++i) {
      sum += luma(from[3 * i], from[3 * i + 1], from[3 * i + 2]);
    }
    total += sum;
  }
  return total;
}

void saturate(const uint8_t* __restrict from, uint8_t* __restrict to, int64_t pixels,
              float factor) {
  for (int64_t i = 0; i < pixels; ++i) {
    const int grey = luma(from[3 * i], from[3 * i + 1], from[3 * i + 2]);
    for (int c = 0; c < 3; ++c) to[3 * i + c] = blend_level(grey, from[3 * i + c], factor);
  }
}

void step_hue(const uint8_t* from, uint8_t* to, int64_t pixels, int steps) {
  by_planes(from, to, pixels, [steps](I32& red, I32& green, I32& blue) {
    const I32 high = larger(larger(red, green), blue), one = I32{} + 1;
    const I32 chroma = high - smaller(smaller(red, green), blue);
    const I32 hue =
        (hue_byte(red, green, blue, high, HR_AS(F32, larger(chroma, one))) + steps) & 255;
    const F32 ratio = HR_AS(F32, chroma) / HR_AS(F32, larger(high, one));
    const F32 saturation = HR_AS(F32, HR_AS(I32, HR_AS(Doubles, ratio) * 255.0)) / 255.0F;

    const I32 sixth = (hue * 1542 + 257) >> 16;  // hue * 6 / 255
    const F32 part = HR_AS(F32, hue * 6 - sixth * 255) / 255.0F;
    const I32 low = dimmed(high, HR_AS(Doubles, saturation));
    const I32 falling = dimmed(high, HR_AS(Doubles, saturation * part));
    const I32 rising = dimmed(high, HR_AS(Doubles, saturation) * (1.0 - HR_AS(Doubles, part)));
    place(sixth == 6 ? I32{} : sixth, high, low, rising, falling, red, green, blue);
  });
}

void turn_hue(const uint8_t* from, uint8_t* to, int64_t pixels, float turns) {
  by_planes(from, to, pixels, [turns](I32& red, I32& green, I32& blue) {
    const I32 high = larger(larger(red, green), blue), low = smaller(smaller(red, green), blue);
    const I32 chroma = high - low;
    const I32 along = red == high     ? green - blue
                      : green == high ? 2 * chroma + blue - red
                                      : 4 * chroma + red - green;
    // Two whole turns more keep it above zero, and it stays below four.
    const F32 sixths = HR_AS(F32, along) / HR_AS(F32, larger(chroma, I32{} + 1)) + (turns + 2) * 6;
    const I32 whole = HR_AS(I32, sixths);
    const F32 moved = (sixths - HR_AS(F32, whole)) * HR_AS(F32, chroma);
    const I32 sixth = whole - 6 * ((whole * 43) >> 8);
    // As torchvision's floats become bytes.
    const auto byte = [](F32 level) { return HR_AS(I32, level * (255.999F / 255)); };
    place(sixth, high, low, byte(HR_AS(F32, low) + moved), byte(HR_AS(F32, high) - moved), red,
          green, blue);
  });
}

void sharpen(const uint8_t* __restrict from, uint8_t* __restrict to, int64_t count, int64_t pixel,
             int64_t row, float factor) {
  const auto three = [pixel](const uint8_t* at) { return at[-pixel] + at[0] + at[pixel]; };
  for (int64_t i = 0; i < count; ++i) {
    const int sum = three(from + i - row) + three(from + i) + three(from + i + row) + 4 * from[i];
    to[i] = blend_level(static_cast<uint16_t>(sum + 6) / 13, from[i], factor);
  }
}

}  // namespace headrace::HR_TARGET

// Pillow's changes of colour and tone, with the roundings of native/primitives/retouch.simd.cpp.
#pragma once

#include "descriptors/call.h"
#include "histogram.h"
#include "shared/touches.h"

namespace hr {

struct Rgb {
  int red, green, blue;

  HR_INLINE int high() const { return max(max(red, green), blue); }
  HR_INLINE int low() const { return min(min(red, green), blue); }
};

// In a `sixth` of the circle of hues, where the middle channel is `rising` or `falling`.
HR_INLINE Rgb in_sixth(int sixth, int high, int low, int rising, int falling) {
  // clang-format off
  switch (sixth) {
    case 1: return {falling, high, low};
    case 2: return {low, high, rising};
    case 3: return {low, falling, high};
    case 4: return {rising, low, high};
    case 5: return {high, low, falling};
    default: return {high, rising, low};
  }
  // clang-format on
}

HR_INLINE Rgb step_hue(Rgb pixel, int steps) {
  const auto [red, green, blue] = pixel;
  const int high = pixel.high(), chroma = high - pixel.low();
  const int leader = red == high ? 0 : green == high ? 1 : 2;
  const int next = leader == 0 ? green : leader == 1 ? blue : red;
  const int last = leader == 0 ? blue : leader == 1 ? red : green;
  const auto span = static_cast<float>(max(chroma, 1));
  const float ahead = float(high - last) / span, behind = float(high - next) / span;
  const auto sixths = static_cast<float>(2.0 * leader + double(ahead) - double(behind));
  const auto turns = static_cast<float>(sixths / 6.0 + 1.0 - (sixths < 0 ? 0.0 : 1.0));
  const int hue = (static_cast<int>(turns * 255.0) + steps) & 255, sixth = hue * 6 / 255;
  const float ratio = float(chroma) / float(max(high, 1));
  const float saturation = float(static_cast<int>(ratio * 255.0)) / 255.0F;
  const float part = float(hue * 6 - sixth * 255) / 255.0F;
  const auto dimmed = [&](double share) { return static_cast<int>(high * (1.0 - share) + 0.5); };
  return in_sixth(sixth, high, dimmed(saturation), dimmed(saturation * (1.0 - part)),
                  dimmed(saturation * part));
}

HR_INLINE Rgb turn_hue(Rgb pixel, float turns) {
  const auto [red, green, blue] = pixel;
  const int high = pixel.high(), low = pixel.low(), chroma = high - low;
  const int along = red == high     ? green - blue
                    : green == high ? 2 * chroma + blue - red
                                    : 4 * chroma + red - green;
  const float sixths = float(along) / float(max(chroma, 1)) + (turns + 2) * 6;
  const auto whole = static_cast<int>(sixths);
  const float moved = (sixths - float(whole)) * float(chroma);
  const auto byte = [](float level) { return static_cast<int>(level * (255.999F / 255)); };
  return in_sixth(whole % 6, high, low, byte(float(low) + moved), byte(float(high) - moved));
}

// Step (turn - 1) / 3. The scratch has three Levels for each step, and then a spare image.
struct Retouching {
  const int64_t height, width, channels;
  Touch touch = Touch::none;
  double value = 0;
  Levels* levels;
  const uint8_t* from;
  uint8_t* to = nullptr;
  int effective = 0;  // of all steps

  HR_INLINE Retouching(const Call& call, int turn)
      : height(call.in[0].shape[0]),
        width(call.in[0].shape[1]),
        channels(call.in[0].shape[2]),
        levels(reinterpret_cast<Levels*>(call.scratch)),
        from(call.in[0].data) {
    const int steps = call.number_count / 2, step = turn == 0 ? -1 : (turn - 1) / 3;
    int later = 0;
    for (int i = 0; i < steps; ++i) {
      if (!has_effect(Touch(call.whole(2 * i)), height, width, channels)) continue;
      ++effective;
      later += i > step;
      if (i == step) touch = Touch(call.whole(2 * i)), value = call.numbers[2 * i + 1];
    }
    // Steps go to and fro between two buffers, so that the last one ends in the output.
    uint8_t *const out = call.out[0].data, *const spare = call.scratch + 3 * steps * sizeof(Levels);
    to = later % 2 == 0 ? out : spare;
    if (effective > later + 1) from = later % 2 == 0 ? spare : out;
    levels += 3 * max(step, 0);
  }

  HR_INLINE int64_t pixels() const { return height * width; }
  HR_INLINE float factor() const { return clamp(float(value), -kLargestFactor, +kLargestFactor); }
  HR_INLINE Rgb at(int64_t i) const { return {from[3 * i], from[3 * i + 1], from[3 * i + 2]}; }
};

HR_INLINE void retouch_start(const Call& call, const Block& block) {
  const Retouching work(call, 0);
  clear_levels(work.levels, call.number_count / 2 * 3, block);
  if (work.effective > 0) return;
  block.spread(call.out[0].count, [&](int64_t i) { call.out[0].data[i] = call.in[0].data[i]; });
}
HR_ENTRY(retouch_start)

HR_INLINE void retouch_count(const Call& call, const Block& block) {
  const Retouching work(call, block.turn);
  const bool grey = work.touch == Touch::contrast && work.channels == 3;
  const auto level = [&](int64_t channel, int64_t i) -> int {
    if (!grey) return work.from[i * work.channels + channel];
    const Rgb pixel = work.at(i);
    return luma(pixel.red, pixel.green, pixel.blue);
  };
  count_levels(work.levels, grey ? 1 : work.channels, work.pixels(), block, level);
}
HR_ENTRY(retouch_count)

HR_INLINE void retouch_curves(const Call& call, const Block& block) {
  const Retouching work(call, block.turn);
  const int64_t pixels = work.pixels();
  block.spread(work.channels, [&](int64_t channel) {
    Levels& own = work.levels[channel];
    if (work.touch != Touch::contrast) return curve_from(own.counts, work.touch, pixels, own.curve);
    const auto centre = static_cast<int>((2 * work.levels[0].sum() + pixels) / (2 * pixels));
    for (int i = 0; i < 256; ++i) own.curve[i] = blend_level(centre, i, work.factor());
  });
}
HR_ENTRY(retouch_curves)

HR_INLINE int retouch_level(const Retouching& work, int64_t pixel, int channel) {
  const uint8_t* const at = work.from + pixel * work.channels + channel;
  const int level = *at;
  if (work.touch == Touch::brightness) return blend_level(0, level, work.factor());
  if (work.touch == Touch::posterise) return level & 0xFF00 >> int(clamp(work.value, 0.0, 8.0));
  if (work.touch == Touch::solarise) return level < work.value ? level : 255 - level;
  if (work.touch != Touch::sharpness) return work.levels[channel].curve[level];
  const int64_t x = peel(pixel, work.width), step = work.channels, row = work.width * step;
  if (x == 0 || pixel == 0 || x == work.width - 1 || pixel == work.height - 1) return level;
  const auto three = [&](const uint8_t* middle) { return middle[-step] + *middle + middle[step]; };
  const int sum = three(at - row) + three(at) + three(at + row) + 4 * level;
  return blend_level((sum + 6) / 13, level, work.factor());
}

HR_INLINE void retouch_apply(const Call& call, const Block& block) {
  const Retouching work(call, block.turn);
  if (work.touch == Touch::none) return;
  const double turns = clamp(work.value, -1.0, 1.0);
  block.spread(work.pixels(), [&](int64_t i) {
    uint8_t* const to = work.to + i * work.channels;
    if (work.touch < Touch::saturation || work.touch > Touch::hue) {
      for (int c = 0; c < work.channels; ++c) to[c] = uint8_t(retouch_level(work, i, c));
      return;
    }
    Rgb pixel = work.at(i);
    if (work.touch == Touch::saturation) {
      const int grey = luma(pixel.red, pixel.green, pixel.blue);
      const auto blend = [&](int level) { return blend_level(grey, level, work.factor()); };
      pixel = {blend(pixel.red), blend(pixel.green), blend(pixel.blue)};
    } else {
      pixel = work.touch == Touch::hue ? turn_hue(pixel, static_cast<float>(turns))
                                       : step_hue(pixel, static_cast<int>(turns * 255));
    }
    to[0] = uint8_t(pixel.red), to[1] = uint8_t(pixel.green), to[2] = uint8_t(pixel.blue);
  });
}
HR_ENTRY(retouch_apply)

}  // namespace hr

// The arithmetic of Pillow's changes of colour and tone.
#pragma once

#include "shared/portable.h"

namespace hr {

// As in _tape/primitives/colour.py.
// clang-format off
enum class Touch : uint8_t {
  none, brightness, contrast, saturation, stepped_hue, hue, sharpness, posterise, solarise, stretch,
  equalise
};
// clang-format on

inline bool has_effect(Touch touch, int64_t height, int64_t width, int64_t channels) {
  if (touch == Touch::sharpness) return height > 2 && width > 2;
  const bool needs_colour = touch >= Touch::saturation && touch <= Touch::hue;
  return touch != Touch::none && (channels == 3 || !needs_colour);
}

HR_ALWAYS_INLINE int luma(int red, int green, int blue) {
  return (red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16;
}

// The level `factor` of the way from `from` to `to`, truncated.
HR_ALWAYS_INLINE uint8_t blend_level(int from, int to, float factor) {
  const float level = static_cast<float>(from) + factor * static_cast<float>(to - from);
  const int whole = static_cast<int>(level);
  return static_cast<uint8_t>(whole < 0 ? 0 : whole > 255 ? 255 : whole);
}

// With a larger factor every difference saturates anyway, and `blend_level` would overflow.
inline constexpr float kLargestFactor = 1024;

// For Touch::stretch and Touch::equalise.
template <class Count>
void curve_from(const Count* histogram, Touch touch, int64_t pixels, uint8_t* table) {
  int low = 0, high = 255;
  while (low < high && histogram[low] == 0) ++low;
  while (low < high && histogram[high] == 0) --high;
  const int64_t step = (pixels - static_cast<int64_t>(histogram[high])) / 255;
  const bool stays = low == high || (touch == Touch::equalise && step == 0);
  const double scale = stays ? 1 : 255.0 / (high - low);
  int64_t below = step / 2;
  for (int level = 0; level < 256; below += static_cast<int64_t>(histogram[level++])) {
    const auto stretched = static_cast<int64_t>(level * scale - low * scale);
    const int64_t result = stays ? level : touch == Touch::equalise ? below / step : stretched;
    table[level] = static_cast<uint8_t>(result < 0 ? 0 : result > 255 ? 255 : result);
  }
}

}  // namespace hr

// Curves from histograms, as in native/primitives/equalise.cpp. The scratch has each plane's
// Levels.
#pragma once

#include "histogram.h"
#include "planes.h"

namespace hr {

HR_INLINE void flatten(Levels& levels, int64_t pixels) {
  const int lowest = levels.lowest();
  const int64_t others = pixels - static_cast<int64_t>(levels.counts[lowest]);
  int64_t below = 0;
  for (int level = 0; level < 256; ++level) {
    if (level > lowest) below += static_cast<int64_t>(levels.counts[level]);
    levels.curve[level] = static_cast<uint8_t>(
        others == 0 ? float(lowest) : min(rintf(float(below) * (255.0F / float(others))), 255.0F));
  }
}

HR_INLINE void draw_line(Levels& levels, float origin, float scale, float offset) {
  for (int level = 0; level < 256; ++level) {
    levels.curve[level] = saturate<uint8_t>((static_cast<float>(level) - origin) * scale + offset);
  }
}

HR_INLINE float mean_luma(const Levels* image, int64_t channels, int64_t pixels) {
  double luma = 0;
  for (int c = 0; c < 3; ++c) {
    const double mean = static_cast<double>(image[channels == 3 ? c : 0].sum()) / double(pixels);
    luma += static_cast<float>(mean) * (c == 0 ? 0.299F : c == 1 ? 0.587F : 0.114F);
  }
  return static_cast<float>(luma);
}

// Four turns: clear, count, make the curves, and apply them.
HR_INLINE void equalise(const Call& call, const Block& block) {
  const Tensor &in = call.in[0], &out = call.out[0];
  const Volumes images(in, static_cast<int>(call.whole(0)), 2);
  const int64_t channels = images.channels, pixels = images.pixels(), size = images.size();
  const int64_t planes = images.count * channels, method = call.whole(1);
  auto* const levels = reinterpret_cast<Levels*>(call.scratch);
  if (block.turn == 0) return clear_levels(levels, planes, block);
  if (block.turn == 1) {
    return count_levels(levels, planes, pixels, block, [&](int64_t plane, int64_t pixel) {
      const int64_t channel = peel(plane, channels);
      return in.data[plane * size + pixel * channels + channel];
    });
  }
  if (block.turn == 2) {
    return block.spread(planes, [&](int64_t plane) {
      Levels& own = levels[plane];
      if (method == 0) return flatten(own, pixels);
      if (method == 2) {
        const float centre = mean_luma(&own - plane % channels, channels, pixels);
        return draw_line(own, centre, static_cast<float>(call.numbers[2]), centre);
      }
      const int low = own.lowest(), span = own.highest() - low;
      span == 0 ? draw_line(own, 0, 1, 0) : draw_line(own, float(low), 255.0F / float(span), 0);
    });
  }
  block.spread(out.count, [&](int64_t i) {
    int64_t image = i;
    const int64_t channel = peel(image, channels);
    peel(image, pixels);
    out.data[i] = levels[image * channels + channel].curve[in.data[i]];
  });
}
HR_ENTRY(equalise)

}  // namespace hr

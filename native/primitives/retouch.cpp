// Changes of colour and tone, one after another, with the results of Pillow.
#include "primitives/retouch.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/call.h"
#include "primitives/histogram.h"
#include "primitives/lookup.h"

namespace headrace::primitives {
namespace {

using hr::blend_level, hr::kLargestFactor, hr::Touch;

struct Image {
  const uint8_t* data;
  int64_t height, width, channels;

  int64_t pixels() const { return height * width; }
  int64_t size() const { return pixels() * channels; }
};

bool has_effect(Touch touch, const Image& image) {
  return hr::has_effect(touch, image.height, image.width, image.channels);
}

void apply_curve(const Image& image, uint8_t* to, auto curve) {
  uint8_t table[256];
  for (int level = 0; level < 256; ++level) table[level] = static_cast<uint8_t>(curve(level));
  look_up_bytes(image.data, table, 1, 1, to, image.size());
}

int mean_luma(const Image& image) {
  const int64_t sum = image.channels == 3
                          ? HR_DISPATCH(sum_luma)(image.data, image.pixels())
                          : std::accumulate(image.data, image.data + image.size(), int64_t{0});
  return static_cast<int>((2 * sum + image.pixels()) / (2 * image.pixels()));
}

void by_histogram(const Image& image, Touch touch, uint8_t* to) {
  Histogram histograms[3] = {};
  uint8_t tables[3 * 256];
  count_levels(image.data, image.size(), image.channels, histograms);
  for (int64_t c = 0; c < image.channels; ++c) {
    curve_from(histograms[c].data(), touch, image.pixels(), tables + 256 * c);
  }
  look_up_bytes(image.data, tables, 1, image.channels, to, image.size());
}

// The outermost pixels stay as they are.
void sharpen_inside(const Image& image, float factor, uint8_t* to) {
  const int64_t pixel = image.channels, row = image.width * pixel;
  std::copy_n(image.data, image.size(), to);
  for (int64_t y = 1; y + 1 < image.height; ++y) {
    const int64_t at = y * row + pixel;
    HR_DISPATCH(sharpen)(image.data + at, to + at, row - 2 * pixel, pixel, row, factor);
  }
}

void apply(Touch touch, double value, const Image& image, uint8_t* to) {
  const float factor = std::clamp(static_cast<float>(value), -kLargestFactor, kLargestFactor);
  const double turns = std::clamp(value, -1.0, 1.0);
  switch (touch) {
    case Touch::brightness:
    case Touch::contrast: {
      const int centre = touch == Touch::contrast ? mean_luma(image) : 0;
      return apply_curve(image, to, [&](int level) { return blend_level(centre, level, factor); });
    }
    case Touch::saturation:
      return HR_DISPATCH(saturate)(image.data, to, image.pixels(), factor);
    case Touch::stepped_hue:
      return HR_DISPATCH(step_hue)(image.data, to, image.pixels(), static_cast<int>(turns * 255));
    case Touch::hue:
      return HR_DISPATCH(turn_hue)(image.data, to, image.pixels(), static_cast<float>(turns));
    case Touch::sharpness:
      return sharpen_inside(image, factor, to);
    case Touch::posterise: {
      const int mask = 0xFF00 >> static_cast<int>(std::clamp(value, 0.0, 8.0));
      return apply_curve(image, to, [&](int level) { return level & mask; });
    }
    case Touch::solarise:
      return apply_curve(image, to, [&](int level) { return level < value ? level : 255 - level; });
    default:
      return by_histogram(image, touch, to);
  }
}

// In: the image. Numbers: for each step, its Touch and its value.
Status retouch(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1, "retouch's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  require(in.dtype == DType::u8 && out.dtype == DType::u8 && in.count() == out.count() &&
              in.rank == 3 && (in.shape[2] == 1 || in.shape[2] == 3),
          "retouch's image");
  Image image{in.data, in.shape[0], in.shape[1], in.shape[2]};
  const auto touch_at = [&](size_t at) { return static_cast<Touch>(call.whole(at)); };
  int64_t left = 0;
  for (size_t at = 0; at < call.numbers.size(); at += 2) {
    require(touch_at(at) <= Touch::equalise && !std::isnan(call.number(at + 1)), "retouch's steps");
    left += has_effect(touch_at(at), image);
  }
  if (left == 0) std::copy_n(in.data, image.size(), out.data);

  // Steps go to and fro between two buffers, so that the last one ends in the output.
  auto* const spare = call.arena.allocate<uint8_t>(left > 1 ? image.size() : 0);
  for (size_t at = 0; at < call.numbers.size(); at += 2) {
    if (!has_effect(touch_at(at), image)) continue;
    uint8_t* const to = left-- % 2 ? out.data : spare;
    apply(touch_at(at), call.number(at + 1), image, to);
    image.data = to;
  }
  return {};
}
HR_KERNEL(retouch);

}  // namespace
}  // namespace headrace::primitives

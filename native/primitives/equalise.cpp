// Curves from histograms. Equalisation has the results of OpenCV's equalizeHist.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "primitives/histogram.h"
#include "primitives/lookup.h"
#include "primitives/planes.h"

namespace headrace::primitives {

// Neighbours often have the same level, and an increment has to wait for the last one of its
// counter. So each byte of a period, which holds whole pixels, has counters of its own.
constexpr int64_t kPeriod = 12;

void count_levels(const uint8_t* from, int64_t size, int64_t channels, Histogram* histograms) {
  constexpr int64_t kLongestRun = 1U << 30U;
  int64_t at = 0;
  while (kPeriod % channels == 0 && size - at >= 256 * kPeriod) {
    // The padding keeps equal levels out of the same set of the cache.
    uint32_t counts[kPeriod][256 + 16] = {};
    for (const int64_t end = std::min(size, at + kLongestRun); at + kPeriod <= end; at += kPeriod) {
      uint8_t levels[kPeriod];
      std::memcpy(levels, from + at, kPeriod);
#pragma GCC unroll 12
      for (int64_t i = 0; i < kPeriod; ++i) ++counts[i][levels[i]];
    }
    for (int64_t i = 0; i < kPeriod; ++i) {
      for (int level = 0; level < 256; ++level) histograms[i % channels][level] += counts[i][level];
    }
  }
  for (; at < size; at += channels) {
    for (int64_t c = 0; c < channels; ++c) ++histograms[c][from[at + c]];
  }
}

namespace {

void flatten(const Histogram& histogram, int64_t pixels, uint8_t* table) {
  int lowest = 0;
  while (lowest < 255 && histogram[lowest] == 0) ++lowest;
  const bool single = histogram[lowest] == pixels;
  std::fill_n(table, 256, static_cast<uint8_t>(single ? lowest : 0));
  if (single) return;
  const float scale = 255.0F / static_cast<float>(pixels - histogram[lowest]);
  int64_t below = 0;
  for (int level = lowest + 1; level < 256; ++level) {
    below += histogram[level];
    table[level] =
        static_cast<uint8_t>(std::min(std::lrint(static_cast<float>(below) * scale), 255L));
  }
}

// `(level - origin) * scale + offset`, rounded and saturated.
void line(float origin, float scale, float offset, uint8_t* table) {
  for (int level = 0; level < 256; ++level) {
    const float value = (static_cast<float>(level) - origin) * scale + offset;
    table[level] = value > 0 ? static_cast<uint8_t>(std::lround(std::min(value, 255.0F))) : 0;
  }
}

void stretch(const Histogram& histogram, uint8_t* table) {
  int low = 0, high = 255;
  while (low < high && histogram[low] == 0) ++low;
  while (low < high && histogram[high] == 0) --high;
  if (low == high) return line(0, 1, 0, table);
  line(static_cast<float>(low), 255.0F / static_cast<float>(high - low), 0, table);
}

float mean_luma(const Histogram* histograms, int64_t channels, int64_t pixels) {
  constexpr std::array kWeights{0.299F, 0.587F, 0.114F};
  double luma = 0;
  for (size_t c = 0; c < kWeights.size(); ++c) {
    const Histogram& histogram = histograms[channels == 3 ? c : 0];
    int64_t sum = 0;
    for (int level = 0; level < 256; ++level) sum += level * histogram[level];
    const double mean = static_cast<double>(sum) / static_cast<double>(pixels);
    luma += static_cast<float>(mean) * kWeights[c];
  }
  return static_cast<float>(luma);
}

// In: the data. Numbers: the first of the two spatial axes, the method and its factor.
Status equalise(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1, "equalise's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  require(in.dtype == DType::u8 && out.dtype == DType::u8 && in.count() == out.count(),
          "equalise's data");
  const Volumes images(in, call.whole(0), 2);
  const int64_t channels = images.channels, size = images.size(), pixels = size / channels;
  const int64_t method = call.whole(1);
  auto* const histograms = call.arena.allocate<Histogram>(channels);
  auto* const tables = call.arena.allocate<uint8_t>(256 * channels);
  for (int64_t image = 0; image < images.count; ++image) {
    std::fill_n(histograms, channels, Histogram{});
    count_levels(in.data + image * size, size, channels, histograms);
    const float centre = method == 2 ? mean_luma(histograms, channels, pixels) : 0;
    for (int64_t c = 0; c < channels; ++c) {
      if (method == 0) {
        flatten(histograms[c], pixels, tables + 256 * c);
      } else if (method == 1) {
        stretch(histograms[c], tables + 256 * c);
      } else {
        line(centre, static_cast<float>(call.number(2)), centre, tables + 256 * c);
      }
    }
    look_up_bytes(in.data + image * size, tables, 1, channels, out.data + image * size, size);
  }
  return {};
}
HR_KERNEL(equalise);

}  // namespace
}  // namespace headrace::primitives

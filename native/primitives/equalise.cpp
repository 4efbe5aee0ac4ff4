// Histogram equalisation, with the results of OpenCV's equalizeHist.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/loops.h"
#include "primitives/colour.h"
#include "primitives/planes.h"

namespace headrace::primitives {
namespace {

using Histogram = std::array<int64_t, 256>;
using Table = std::array<uint8_t, 256>;

// Neighbours often have the same level, and an increment has to wait for the last one of its
// counter. So each byte of a period, which holds whole pixels, has counters of its own.
constexpr int64_t kPeriod = 12;

void count_levels(const uint8_t* from, int64_t size, int64_t channels, Histogram* histograms) {
  constexpr int64_t kLongestRun = int64_t{1} << 30;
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

Table flatten(const Histogram& histogram, int64_t pixels) {
  int lowest = 0;
  while (lowest < 255 && histogram[lowest] == 0) ++lowest;
  Table table{};
  if (histogram[lowest] == pixels) {
    table.fill(static_cast<uint8_t>(lowest));
    return table;
  }
  const float scale = 255.0F / static_cast<float>(pixels - histogram[lowest]);
  int64_t below = 0;
  for (int level = lowest + 1; level < 256; ++level) {
    below += histogram[level];
    table[level] =
        static_cast<uint8_t>(std::min(std::lrint(static_cast<float>(below) * scale), 255L));
  }
  return table;
}

void translate(const uint8_t* from, uint8_t* to, int64_t pixels, int64_t channels,
               const Table* tables) {
  if (channels == 1) return HR_DISPATCH(translate_bytes)(from, to, pixels, tables->data());
  if (channels > kernels::kMaxChannels) {
    for (int64_t at = 0; at < pixels * channels; at += channels) {
      for (int64_t c = 0; c < channels; ++c) to[at + c] = tables[c][from[at + c]];
    }
    return;
  }
  constexpr int64_t kChunk = 2048 + 64;  // no power of two, so that the planes share no cache sets
  alignas(64) uint8_t bytes[kernels::kMaxChannels][kChunk];
  const kernels::ByteLoops& loops = HR_DISPATCH(kByteLoops);
  for (int64_t x = 0; x < pixels; x += kChunk) {
    const kernels::Extent extent{1, std::min(kChunk, pixels - x)};
    loops.split[channels - 1](from + x * channels, 0, {{bytes[0], bytes[1], bytes[2], bytes[3]}},
                              extent);
    for (int64_t c = 0; c < channels; ++c) {
      HR_DISPATCH(translate_bytes)(bytes[c], bytes[c], extent.columns, tables[c].data());
    }
    loops.merge[channels - 1]({{bytes[0], bytes[1], bytes[2], bytes[3]}}, to + x * channels, 0,
                              extent);
  }
}

// In: the data. Numbers: the first of the two spatial axes.
Status equalise(const Call& call) {
  require(call.in.size() == 1 && call.out.size() == 1, "equalise's operands");
  const Tensor &in = call.in[0], &out = call.out[0];
  require(in.dtype == DType::u8 && out.dtype == DType::u8 && in.count() == out.count(),
          "equalise's data");
  const Volumes images(in, call.whole(0), 2);
  const int64_t channels = images.channels, size = images.size(), pixels = size / channels;
  auto* const histograms = call.arena.allocate<Histogram>(channels);
  auto* const tables = call.arena.allocate<Table>(channels);
  for (int64_t image = 0; image < images.count; ++image) {
    std::fill_n(histograms, channels, Histogram{});
    count_levels(in.data + image * size, size, channels, histograms);
    for (int64_t c = 0; c < channels; ++c) tables[c] = flatten(histograms[c], pixels);
    translate(in.data + image * size, out.data + image * size, pixels, channels, tables);
  }
  return {};
}
HR_KERNEL(equalise);

}  // namespace
}  // namespace headrace::primitives

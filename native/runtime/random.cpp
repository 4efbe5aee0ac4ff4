#include "runtime/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace headrace::runtime {
namespace {

struct Size {
  int64_t height, width;
};

int64_t at_least_one(double extent) { return static_cast<int64_t>(std::clamp(extent, 1.0, 1e15)); }

Size random_size(Draws& draws, int64_t height, int64_t width, Range area, Range aspect,
                 int attempts) {
  const auto rows = static_cast<double>(height);
  const auto columns = static_cast<double>(width);
  const auto pixels = [](Size size) {
    return static_cast<double>(size.height) * static_cast<double>(size.width);
  };
  Size largest{std::min(height, at_least_one(columns / aspect.low)),
               std::min(width, at_least_one(rows * aspect.high))};
  if (pixels(largest) < area.low * rows * columns) return largest;

  const Range log_aspect{std::log(aspect.low), std::log(aspect.high)};
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const double wanted = draws.uniform(area.low, area.high) * rows * columns;
    const double ratio = std::exp(draws.uniform(log_aspect.low, log_aspect.high));
    const Size size{at_least_one(std::round(std::sqrt(wanted / ratio))),
                    at_least_one(std::round(std::sqrt(wanted * ratio)))};
    const float rounded = static_cast<float>(size.width) / static_cast<float>(size.height);
    if (size.height <= height && size.width <= width && rounded >= static_cast<float>(aspect.low) &&
        rounded <= static_cast<float>(aspect.high)) {
      return size;
    }
  }
  const double shrink = std::sqrt(std::min(1.0, area.high * rows * columns / pixels(largest)));
  return {at_least_one(static_cast<double>(largest.height) * shrink),
          at_least_one(static_cast<double>(largest.width) * shrink)};
}

}  // namespace

// A Feistel network over the next power of two, applied until the result is in range.
uint64_t permute(uint64_t key, uint64_t size, uint64_t index) {
  // Very narrow halves would favour some orders.
  const int bits = std::max(6, static_cast<int>(std::bit_width(size - 1)));
  do {
    int low_bits = bits / 2;
    for (uint64_t round = 0; round < 8; ++round) {
      const int high_bits = bits - low_bits;
      const uint64_t low = index & ((uint64_t{1} << low_bits) - 1);
      const uint64_t noise = mix(key + (low * 8 + round) * kGolden) >> (64 - high_bits);
      index = (low << high_bits) | ((index >> low_bits) ^ noise);
      low_bits = high_bits;
    }
  } while (index >= size);
  return index;
}

Window random_window(Draws draws, int64_t height, int64_t width, Range area, Range aspect,
                     int attempts) {
  if (height <= 0 || width <= 0) return {0, 0, height, width};
  const Size size = random_size(draws, height, width, area, aspect, attempts);
  const int64_t top = draws.below(height - size.height + 1);
  return {top, draws.below(width - size.width + 1), size.height, size.width};
}

std::optional<int64_t> start_around(Draws& draws, double size, double begin, double end,
                                    std::optional<double> extent) {
  if (!(size >= 0 && size < 0x1p31 && -0x1p31 < begin && begin <= end && end < 0x1p31)) return {};
  double low = std::min(begin, end - size), high = std::max(begin, end - size);
  if (extent) {
    if (!(size <= *extent && begin >= 0 && end <= *extent)) return {};
    low = std::max(low, 0.0);
    high = std::min(high, *extent - size);
  }
  return static_cast<int64_t>(low) + draws.below(static_cast<int64_t>(high - low) + 1);
}

}  // namespace headrace::runtime

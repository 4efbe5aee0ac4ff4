// Counter-based randomness: every draw is a pure function of a key, a position and a counter.
//
// Users' results depend on these bits. Changing them changes every seeded run.
#pragma once

#include <cstdint>
#include <optional>

#include "core/hash.h"

namespace headrace::runtime {

// An unrelated key for each pair.
constexpr uint64_t derive(uint64_t key, uint64_t number) {
  return mix(mix(key + kGolden) ^ mix(number + 2 * kGolden));
}

// In [0, 1).
constexpr double unit_of(uint64_t bits) {
  return static_cast<double>(static_cast<int64_t>(bits >> 11)) * 0x1p-53;
}

class Draws {
 public:
  Draws(uint64_t key, uint64_t position, uint64_t stream = 0)
      : state_(derive(derive(key, stream), position)) {}

  uint64_t bits() { return mix(state_ += kGolden); }
  double uniform() { return unit_of(bits()); }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  int64_t below(int64_t end) { return static_cast<int64_t>(uniform() * static_cast<double>(end)); }

  // Passes over `count` draws, for a loop to make at once. Draw i is mix(result + i * kGolden).
  uint64_t take(uint64_t count) {
    const uint64_t first = state_ + kGolden;
    state_ += count * kGolden;
    return first;
  }

 private:
  uint64_t state_;
};

// Element `index` of a random permutation of [0, size), which is never stored.
uint64_t permute(uint64_t key, uint64_t size, uint64_t index);

struct Range {
  double low;
  double high;
};

struct Window {
  int64_t top, left, height, width;
};

// The crop of Inception's training: a share of the area, at a log-uniform width-to-height ratio.
Window random_window(Draws draws, int64_t height, int64_t width, Range area, Range aspect,
                     int attempts);

// Along one axis, the start of a window of `size` that holds [begin, end) or lies inside it, and
// lies in [0, extent) if there is one. Nothing if no window does, or if a number is past 32 bits.
std::optional<int64_t> start_around(Draws& draws, double size, double begin, double end,
                                    std::optional<double> extent);

}  // namespace headrace::runtime

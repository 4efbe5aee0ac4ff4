// Counter-based randomness: every draw is a pure function of a key, a position and a counter.
//
// Users' results depend on these bits. Changing them changes every seeded run.
#pragma once

#include "shared/portable.h"

namespace hr {

// SplitMix64's finaliser: a bijection in which each input bit affects each output bit.
constexpr uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

inline constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;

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

  // The draw that comes after `skipped` more.
  uint64_t ahead(uint64_t skipped) const { return mix(state_ + (skipped + 1) * kGolden); }

  // A stream for one element, which may take any number of draws without moving the next one's.
  Draws branch(uint64_t index) const {
    Draws own = *this;
    own.state_ = ahead(index);
    return own;
  }

 private:
  uint64_t state_;
};

}  // namespace hr

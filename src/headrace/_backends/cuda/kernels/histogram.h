// Counts of the levels of bytes, and curves made from them.
#pragma once

#include "grid.h"

namespace hr {

struct Levels {
  unsigned long long counts[256];
  uint8_t curve[256];

  HR_INLINE int lowest() const {
    int level = 0;
    while (level < 255 && counts[level] == 0) ++level;
    return level;
  }

  HR_INLINE int highest() const {
    int level = 255;
    while (level > 0 && counts[level] == 0) --level;
    return level;
  }

  HR_INLINE int64_t sum() const {
    int64_t total = 0;
    for (int level = 0; level < 256; ++level) total += level * static_cast<int64_t>(counts[level]);
    return total;
  }
};

HR_INLINE void clear_levels(Levels* levels, int64_t count, const Block& block) {
  block.spread(256 * count, [&](int64_t i) { levels[i / 256].counts[i % 256] = 0; });
}

// Adds `level(plane, pixel)` to each plane's counts. A block counts a stretch in shared memory.
template <class Level>
HR_INLINE void count_levels(Levels* levels, int64_t planes, int64_t pixels, const Block& block,
                            Level level) {
  constexpr int64_t kStretch = 32 * kThreads;
  HR_SHARED uint32_t counts[256];
  const int64_t stretches = (pixels + kStretch - 1) / kStretch;
  for (int64_t item = block.index; item < planes * stretches; item += block.count) {
    const int64_t plane = item % planes, first = item / planes * kStretch;
    block.each([&](int thread) { counts[thread] = counts[thread + kThreads] = 0; });
    block.each([&](int thread) {
      for (int64_t i = first + thread; i < min(first + kStretch, pixels); i += kThreads) {
        atomic_add(counts + level(plane, i), 1U);
      }
    });
    block.each([&](int thread) {
      for (int i = thread; i < 256; i += kThreads) {
        if (counts[i] != 0) atomic_add<unsigned long long>(levels[plane].counts + i, counts[i]);
      }
    });
  }
}

}  // namespace hr

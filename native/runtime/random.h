// Random orders and windows.
//
// Users' results depend on these bits. Changing them changes every seeded run.
#pragma once

#include <cstdint>
#include <optional>

#include "core/hash.h"

namespace headrace::runtime {

using hr::derive, hr::Draws, hr::unit_of;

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

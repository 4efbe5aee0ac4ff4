// The transforms of a tile, which are compiled per target.
#pragma once

#include "primitives/spectrum.h"

namespace headrace::primitives {

// A square of complex numbers. Its side is the plan's size, a multiple of 16 with no prime over 7.
struct Tile {
  const FftPlan& plan;
  Split<float> values;
  int64_t pitch;
  // Aligned to the widest vector, in an order of the target's own.
  Split<float> response;  // as large as the square
  Split<float> spare;     // 32 rows
};

// clang-format off
HR_PER_TARGET(
    // Makes the response from a kernel in the tile's first corner.
    void tile_to_response(const Tile&);
    // Correlates circularly. The result is too large by the square's area, and conjugated.
    void correlate_tile(const Tile&))
// clang-format on

}  // namespace headrace::primitives

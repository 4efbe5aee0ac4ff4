// The inner loops of demosaicing and of JPEG's round trip, which are compiled per target.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/target.h"

namespace headrace::primitives {

// The values are those of `Method` in _tape/primitives/camera.py.
enum class Demosaicing : uint8_t { bilinear, edge_aware, chroma_aware, grey };

// One row of a mosaic of `Level`s, which are widened so that sums of them fit.
template <class Level, class Wide>
struct MosaicRow {
  Demosaicing method;
  const Wide* const* rows;  // from -2 to 2, each with two more pixels on both sides, and slack
  int64_t width;
  bool has_red;      // rather than blue
  bool green_first;  // at column 0
  Level* plane[3];   // with slack
};

// A step for each frequency, by row and column, and what divides the transform's results by it.
struct Quantisation {
  int16_t step[8][8];
  float half[8][8];
  float inverse[8][8];
};

// Rows of red, green and blue bytes, which are a whole number of the widest vectors long.
struct RowPair {
  const uint8_t* rgb[2][3];
  uint8_t* luma[2];
  uint8_t* chroma[2];
};

}  // namespace headrace::primitives

namespace headrace {

// clang-format off
HR_PER_TARGET(
    void demosaic_bytes(const primitives::MosaicRow<uint8_t, int16_t>&);
    void demosaic_words(const primitives::MosaicRow<uint16_t, int32_t>&);
    void spread_words(const uint16_t* from, int32_t* to, int64_t count);
    void merge_words(const uint16_t* const* planes, uint16_t* to, int64_t pixels);
    void encode_colour(const primitives::RowPair&, int64_t width);
    // Eight rows, in place, in whole vectors.
    void quantise_blocks(uint8_t* rows, ptrdiff_t pitch, int64_t width,
                         const primitives::Quantisation&))
// clang-format on

}  // namespace headrace

// A window of a baseline JPEG. The *area* is the MCUs that its pixels depend on.
#pragma once

#include "descriptors/launch.h"

namespace hr {

// As in native/jpeg/huffman.h.
struct HuffmanCode {
  uint16_t limit[16];
  int32_t offset[16];
  uint8_t symbol[256];
};

// The MCUs from one entry of the entropy index to the next.
struct Segment {
  uint32_t begin, end;  // in `Jpeg::bytes`
  uint32_t first;       // in raster order over the area, of those that are kept
  uint16_t skipped;     // to the left of the area
  uint16_t kept;
  uint16_t before_restart;  // MCUs; 0 in a file that has no restart markers
  int16_t dc[3];
  uint8_t bit;  // in the first byte
};

// One component. Positions and extents are in its own samples.
struct Plane {
  uint8_t* samples;  // of the area, aligned to 8
  int32_t pitch;
  int32_t top, left;      // of the area
  int32_t height, width;  // of the image
  int32_t across, down;   // blocks in an MCU
  int32_t first_block;    // within an MCU
  int32_t blocks;         // in the area
  int32_t scale_across, scale_down;
  bool smooth_across, smooth_down;
  int16_t quantiser[64];  // in zigzag order
};

struct Jpeg {
  enum class Colour : uint8_t { rgb, bgr, grey, ycbcr };

  const uint8_t* bytes;  // as in the file; aligned to 4, with 8 more that may be read
  const Segment* segments;
  int32_t segment_count;
  int32_t restart_interval;
  int32_t blocks;   // in an MCU
  uint32_t owners;  // each block's component, in two bits
  uint32_t pairs;   // each block's pair of codes, in two bits
  int32_t code_count;
  HuffmanCode codes[6];  // DC then AC, for each pair

  int16_t* coefficients;  // 64 for each block of the area, in scan and zigzag order
  int32_t columns;        // of MCUs in the area
  int32_t components;     // that are needed
  Plane planes[3];

  uint8_t* pixels;  // the window: a plane for each channel, aligned to 4
  int32_t pitch;    // a multiple of 4
  int32_t top, left, height, width;
  Colour colour;
  bool ycc;  // whether the planes are YCbCr, and not RGB or grey
};

}  // namespace hr

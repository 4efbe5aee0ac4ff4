// The parts of a fused pass. Crops, flips and changes of layout are in the strides.
#pragma once

#include "descriptors/tensor.h"

namespace hr {

// An index space, with its strides in bytes in two tensors. The last axis varies fastest.
struct Walk {
  struct Axis {
    int64_t extent, in, out;
  };

  int64_t count;
  int32_t rank;
  int32_t marked;  // the axis whose index the kernel needs, or -1
  Axis axis[kMaxRank];
};

// `(x - mean[i]) * scale[i] + shift`, then a cast. With no `mean`, only the cast.
struct Store {
  const float* mean;
  const float* scale;
  float shift;
  DType dtype;
};

struct Copy {
  const uint8_t* in;
  uint8_t* out;
  int32_t size;  // of what is moved at a time: 1, 2, 4, 8 or 16
  Walk walk;
};

// The marked axis is that of the Store.
struct Convert {
  const uint8_t* in;
  uint8_t* out;
  DType from;
  Store store;
  Walk walk;
};

// As native/kernels/taps.h has them in fixed point.
struct FixedTaps {
  const int32_t* start;
  const int32_t* pairs;  // weights 2j and 2j + 1 of output i are at [j * count + i]
  int32_t count;
  int32_t length;
};

// 8-bit images over two axes. The Store runs along the channels.
struct ResampleBytes {
  static constexpr int kLineWords = 8192;  // what a block holds of the vertical pass

  struct Strides {
    int64_t row, pixel, channel;
  };

  const uint8_t* in;
  uint8_t* out;
  Strides in_stride, out_stride;
  int32_t height, width, channels;  // of `in`
  FixedTaps y, x;
  int32_t tile_rows, tile_columns;  // of the output
  int32_t span;                     // the most columns of `in` that a tile reads
  bool clips;                       // the vertical pass, to the range of a byte
  Store store;
  Walk frames;
};

// Any type along one axis, which is the marked one and has no stride in `in`.
struct ResampleAxis {
  struct Reach {
    int64_t start;
    int32_t first;  // of its weights
    int32_t length;
  };

  const uint8_t* in;
  uint8_t* out;
  const Reach* reaches;
  const double* weights;  // of output i from [i * taps] on; null to copy the nearest element
  int64_t taps;
  int64_t extent, stride;  // of the axis in `in`
  DType from, to;
  bool single;  // the sum is in float32
  bool clips;   // to the range of a byte
  Walk walk;
};

}  // namespace hr

// A video decoder's planes as interleaved bytes.
#pragma once

#include <array>
#include <cstdint>

#include "core/target.h"

namespace headrace::kernels {

// Luma and two chroma planes. A halved chroma sample lies midway between its two pixels.
struct VideoPlanes {
  std::array<const uint8_t*, 3> data;
  std::array<int64_t, 3> strides;  // in bytes
  int64_t height, width;
  bool half_height, half_width;
  bool wide;  // two bytes a sample
};

// For each channel, the weights of the three planes and a constant.
using VideoMatrix = std::array<std::array<float, 4>, 3>;

}  // namespace headrace::kernels

namespace headrace {
// `room` holds 3 * width + 8 floats. The matrix must keep every result within int32.
HR_PER_TARGET(void interleave_video(const kernels::VideoPlanes& planes,
                                    const kernels::VideoMatrix& matrix, float* room, uint8_t* out))
}  // namespace headrace
